import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { quantize, toNpy } from 'bitpress';
import { randomArray, seededRandom } from './arrays.mjs';
import { convNet } from './models.ts';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
export const commandPath = `${projectRoot}wasm/dist/cli.js`;

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, whatever its exit code. */
export function runIn(cwd: string, program: string, args: string[]): Promise<Outcome> {
  return new Promise((resolve) => {
    execFile(program, args, { cwd, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    ).stdin?.end();
  });
}

/** `line` is split at spaces. */
export const bitpress = (cwd: string, line: string) =>
  runIn(cwd, process.execPath, [commandPath, ...line.split(' ').filter(Boolean)]);

/** The files that the examples in the docs and in `--help` work on. */
export async function exampleFiles() {
  const model = await convNet(1);
  const samples = toNpy(randomArray([40, 8, 8, 3], seededRandom(2)));
  const { model: quantized } = await quantize(model, {
    recipe: 'static_wi8_ai8',
    calibration: samples,
  });
  return { 'model.tflite': model, 'samples.npy': samples, 'quantized.tflite': quantized };
}
