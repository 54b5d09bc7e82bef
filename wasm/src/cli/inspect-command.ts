import type { Command } from 'commander';
import { inspectCompression } from '../api/compression.js';
import { inspect, inspectTensor } from '../api/inspection.js';
import { examples, integerIn } from './arguments.js';
import { inspectionText } from './inspection-text.js';
import { compressedTensorsText } from './micro-text.js';
import { print, printJson } from './terminal.js';

const VALUES_SHOWN = 256;

interface Flags {
  json?: boolean;
  fullNames?: boolean;
  section?: number;
  tensor?: string;
  subgraph?: number;
}

/** JSON has no typed arrays, and no integers of 64 bits. */
function asLists(_key: string, value: unknown) {
  if (typeof value === 'bigint')
    return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
  return ArrayBuffer.isView(value) ? [...(value as Uint8Array)] : value;
}

async function run(model: string, { json, fullNames, section, tensor, subgraph }: Flags) {
  if (tensor !== undefined) {
    const key = /^\d+$/.test(tensor) ? Number(tensor) : tensor;
    const detail = await inspectTensor(model, key, { section, subgraph, count: VALUES_SHOWN });
    return print(JSON.stringify(detail, asLists, 2));
  }
  const inspection = await inspect(model, { section });
  const found = inspection.container ? undefined : await inspectCompression(model);
  const compression = found?.tensors.length ? found : undefined;
  if (json) return printJson({ ...inspection, compression });
  print(inspectionText(inspection, fullNames));
  if (compression) print(`\n${compressedTensorsText(compression)}`);
}

export function addInspectCommand(program: Command) {
  program
    .command('inspect')
    .summary("print a model's tensors, ops and metadata")
    .description('Prints the structure of any .tflite or .litertlm file, one line a tensor or op.')
    .argument('<model>', 'float or quantized')
    .option('--json', 'print the same as JSON')
    .option('--full-names', 'print tensor names whole, as recipes match them')
    .option('--section <n>', 'which model of a .litertlm file', integerIn(0))
    .option('--tensor <name|index>', "print one tensor's scales and first values as JSON")
    .option('--subgraph <n>', 'the subgraph of that tensor', integerIn(0))
    .addHelpText('after', examples('inspect model.tflite', 'inspect quantized.tflite --tensor 1'))
    .action(run);
}
