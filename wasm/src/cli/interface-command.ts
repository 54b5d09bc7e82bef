import { type Command, InvalidArgumentError } from 'commander';
import { changeInterface } from '../api/interface.js';
import type { InterfaceOptions } from '../types/interface.js';
import { badUsage, examples, parseNumber } from './arguments.js';
import { addIoFlags, type IoFlags } from './io-flags.js';
import { portLine } from './report-text.js';
import { print, printWarnings, progressBar } from './terminal.js';

type Parameters = InterfaceOptions['parameters'];

function collectScale(text: string, earlier: Parameters = {}): Parameters {
  const [, name, scale, zeroPoint = '0'] = /^(.+)=([^=,]+)(?:,([^=,]+))?$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('It must be NAME=SCALE or NAME=SCALE,ZERO_POINT.');
  return { ...earlier, [name]: { scale: parseNumber(scale), zeroPoint: parseNumber(zeroPoint) } };
}

async function run(model: string, flags: IoFlags & { output: string; scale?: Parameters }) {
  const { scale: parameters, ...options } = flags;
  if (!(flags.io ?? flags.inputType ?? flags.outputType)) {
    badUsage("required option '--io <type>', '--input-type' or '--output-type' not specified");
  }
  const result = await changeInterface(model, { ...options, ...progressBar, parameters });
  print(`Wrote ${flags.output}`);
  for (const port of result.inputs) print(portLine('Input', port));
  for (const port of result.outputs) print(portLine('Output', port));
  printWarnings(result.warnings);
}

export function addInterfaceCommand(program: Command) {
  const command = program
    .command('interface')
    .summary("change the types of a model's inputs and outputs")
    .description(
      'Changes the types of the inputs and outputs, and nothing that the model computes.',
    )
    .argument('<model>', 'from Bitpress or any other quantizer')
    .requiredOption('-o, --output <file>', 'where to write the result');
  addIoFlags(command)
    .option(
      '--scale <name=scale[,zero]>',
      'for a port that is float inside too (repeatable)',
      collectScale,
    )
    .addHelpText(
      'after',
      examples(
        'interface quantized.tflite -o bytes.tflite --io uint8',
        'interface quantized.tflite -o camera.tflite --input-type uint8 --output-type float32',
      ),
    )
    .action(run);
}
