import type { Command } from 'commander';
import { calibrate } from '../api/calibrate.js';
import type { RangeOptions } from '../types/jobs.js';
import { badUsage, collect, examples } from './arguments.js';
import {
  addRangeFlags,
  addSamplingFlags,
  dataFrom,
  type SamplingFlags,
  samplingOptionsFrom,
} from './data-flags.js';
import { print, printWarnings, progressBar } from './terminal.js';

interface Flags extends SamplingFlags, RangeOptions {
  output: string;
  calibration?: string[];
  recipe?: string;
  resume?: string;
  histograms?: boolean;
}

async function run(model: string, flags: Flags) {
  const { output, recipe, resume, histograms, movingAverage, keepState } = flags;
  const data =
    dataFrom(flags.calibration, flags.random) ??
    badUsage("required option '-c, --calibration <[name=]path>' not specified");
  const { samples, warnings } = await calibrate(model, data, {
    ...samplingOptionsFrom(flags),
    ...progressBar,
    ...{ output, recipe, resume, histograms, movingAverage, keepState },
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
    .option('-c, --calibration <[name=]path>', 'samples: a file or folder (repeatable)', collect)
    .requiredOption('-o, --output <file>', 'where to write the statistics');
  addRangeFlags(command)
    .option('--resume <file>', 'go on from these statistics')
    .option('-r, --recipe <name|file>', "also gather what this recipe's algorithms need")
    .option('--histograms', 'gather a histogram of every tensor');
  addSamplingFlags(command, 'calibration')
    .addHelpText(
      'after',
      examples(
        'calibrate model.tflite --calibration samples.npy -o stats.json',
        'calibrate model.tflite --calibration photos --resume stats.json -o stats.json',
      ),
    )
    .action(run);
}
