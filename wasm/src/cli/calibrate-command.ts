import type { Command } from 'commander';
import { calibrate } from '../api/calibrate.js';
import { CALIBRATE } from '../options/schema.js';
import { badUsage, examples } from './arguments.js';
import { dataFrom, randomFlag, samplesFlag } from './data-flags.js';
import { addFlags, optionsFrom } from './flags.js';
import { print, printWarnings, progressBar } from './terminal.js';

interface Flags {
  output: string;
  calibration?: string[];
  random?: number;
}

async function run(model: string, flags: Flags) {
  const { output } = flags;
  const data =
    dataFrom(flags.calibration, flags.random) ??
    badUsage("required option '-c, --calibration <[name=]path>' not specified");
  const { samples, warnings } = await calibrate(model, data, {
    ...optionsFrom(flags, CALIBRATE),
    ...progressBar,
    output,
  });
  print(`Wrote ${output}: calibrated on ${samples} sample${samples === 1 ? '' : 's'}`);
  printWarnings(warnings);
}

export function addCalibrateCommand(program: Command) {
  const command = program
    .command('calibrate')
    .summary("save the ranges of a model's tensors")
    .description("Runs the model on samples and saves statistics in AI Edge Quantizer's form.")
    .argument('<model>', 'the float model')
    .addOption(samplesFlag('-c, --calibration'))
    .addOption(randomFlag('calibration'))
    .requiredOption('-o, --output <file>', 'where to write the statistics');
  addFlags(command, CALIBRATE)
    .addHelpText(
      'after',
      examples(
        'calibrate model.tflite --calibration samples.npy -o stats.json',
        'calibrate model.tflite --calibration photos --image-range 0..1 --resume stats.json -o stats.json',
      ),
    )
    .action(run);
}
