import { type Command, Option } from 'commander';
import { type ModelExplorerMetric, toModelExplorer } from '../api/model-explorer.js';
import { validate } from '../api/validate.js';
import { pathsIn } from '../data/post.js';
import { BitpressError } from '../errors.js';
import type { Thresholds } from '../types/verdict.js';
import { badUsage, collect, examples, numberIn } from './arguments.js';
import {
  addSamplingFlags,
  addStateFlags,
  dataFrom,
  type SamplingFlags,
  samplingOptionsFrom,
} from './data-flags.js';
import { validationText } from './report-text.js';
import { withJsonFile } from './side-file.js';
import { print, printJson, printWarnings, progressBar } from './terminal.js';
import { addAccuracyFlag } from './verdict-flags.js';

interface Flags extends SamplingFlags, Thresholds {
  maxAccuracyDrop?: number;
  requirePass?: boolean;
  keepState?: boolean;
  fullNames?: boolean;
  data?: string[];
  json?: boolean;
  outputsOnly?: boolean;
  modelExplorer?: string;
  metric?: ModelExplorerMetric;
}

const METRICS: ModelExplorerMetric[] = [
  'snrDb',
  'ownSnrDb',
  'mse',
  'cosineSimilarity',
  'klDivergence',
  'medianDiffRatio',
];

async function run(model: string, quantized: string, flags: Flags) {
  const data =
    dataFrom(flags.data, flags.random) ??
    badUsage("required option '-d, --data <[name=]path>' not specified");
  const { outputsOnly, keepState, minSnr, minCosine, maxKl, maxAccuracyDrop } = flags;
  const thresholds = { minSnr, minCosine, maxKl, maxAccuracyDrop };
  const options = {
    ...samplingOptionsFrom(flags),
    ...progressBar,
    ...thresholds,
    outputsOnly,
    keepState,
  };
  const validation = await withJsonFile(
    flags.modelExplorer,
    [model, quantized, flags.labels, ...pathsIn(data)],
    () => validate(model, quantized, data, options),
    (result) => toModelExplorer(result, flags.metric),
  );
  if (flags.json) printJson(validation);
  else print(validationText(validation, flags.fullNames));
  printWarnings(validation.warnings);

  const { status, summary, basis } = validation.verdict;
  const hasThreshold = Object.values(thresholds).some((value) => value !== undefined);
  const isShort = status === 'fail' || basis === 'random';
  if (flags.requirePass ? status !== 'pass' : hasThreshold && isShort) {
    throw new BitpressError('degraded', summary);
  }
}

export function addValidateCommand(program: Command) {
  const explorer = new Option(
    '--model-explorer <file>',
    "write each tensor's error for Model Explorer",
  );
  const command = program
    .command('validate')
    .summary('compare a quantized model with its float original')
    .description('Runs both models on samples and compares their outputs and tensors.')
    .argument('<float-model>', 'the original')
    .argument('<quantized-model>', 'from Bitpress or any other quantizer')
    .option('-d, --data <[name=]path>', 'samples: a file or folder (repeatable)', collect)
    .option('--json', 'print every figure as JSON')
    .option('--outputs-only', 'compare no other tensors, which is several times faster')
    .option('--full-names', 'print the names of tensors whole')
    .addOption(explorer.conflicts('outputsOnly'))
    .addOption(new Option('--metric <name>', 'the figure for Model Explorer').choices(METRICS));
  command
    .optionsGroup('Exiting with 1 on a poor model:')
    .option('--require-pass', 'unless the verdict is a pass')
    .option('--min-snr <dB>', 'if an output has less', numberIn(-200, 200))
    .option('--min-cosine <x>', 'if an output has less', numberIn(-1, 1))
    .option('--max-kl <x>', 'if the softmax of class scores diverges more', numberIn(0, 1000));
  addStateFlags(addAccuracyFlag(command).optionsGroup('Running:'));
  addSamplingFlags(command, 'data')
    .addHelpText(
      'after',
      examples(
        'validate model.tflite quantized.tflite --data samples.npy',
        'validate model.tflite quantized.tflite --data samples.npy --json --model-explorer error.json',
      ),
    )
    .action(run);
}
