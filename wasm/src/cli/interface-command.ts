import type { Command } from 'commander';
import { changeInterface } from '../api/interface.js';
import { CHANGE_INTERFACE } from '../options/schema.js';
import { badUsage, examples } from './arguments.js';
import { addFlags, optionsFrom } from './flags.js';
import { portLine } from './report-text.js';
import { print, printWarnings, progressBar } from './terminal.js';

async function run(model: string, flags: { output: string }) {
  const options = { ...optionsFrom(flags, CHANGE_INTERFACE), ...progressBar, output: flags.output };
  if (!(options.io ?? options.inputType ?? options.outputType)) {
    badUsage("required option '--io <type>', '--input-type' or '--output-type' not specified");
  }
  const result = await changeInterface(model, options);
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
  addFlags(command, CHANGE_INTERFACE)
    .addHelpText(
      'after',
      examples(
        'interface quantized.tflite -o bytes.tflite --io uint8',
        'interface quantized.tflite -o camera.tflite --input-type uint8 --output-type float32',
      ),
    )
    .action(run);
}
