import { type Command, Option } from 'commander';
import { type ModelExplorerMetric, toModelExplorer } from '../api/model-explorer.js';
import { validate } from '../api/validate.js';
import { pathsIn, sideFilesIn } from '../data/post.js';
import { BitpressError } from '../errors.js';
import { THRESHOLDS, VALIDATE } from '../options/schema.js';
import { badUsage, examples } from './arguments.js';
import { dataFrom, randomFlag, samplesFlag } from './data-flags.js';
import { addFlags, optionsFrom } from './flags.js';
import { validationText } from './report-text.js';
import { withJsonFile } from './side-file.js';
import { print, printJson, printWarnings, progressBar } from './terminal.js';

interface Flags {
  requirePass?: boolean;
  fullNames?: boolean;
  data?: string[];
  random?: number;
  json?: boolean;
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
  const options = { ...optionsFrom(flags, VALIDATE), ...progressBar };
  const validation = await withJsonFile(
    flags.modelExplorer,
    [model, quantized, ...sideFilesIn(options), ...pathsIn(data)],
    () => validate(model, quantized, data, options),
    (result) => toModelExplorer(result, flags.metric),
  );
  if (flags.json) printJson(validation);
  else print(validationText(validation, flags.fullNames));
  printWarnings(validation.warnings);

  const { status, summary, basis } = validation.verdict;
  const hasThreshold = [
    ...Object.values(optionsFrom(flags, THRESHOLDS)),
    options.maxAccuracyDrop,
  ].some((value) => value !== undefined);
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
    .addOption(samplesFlag('-d, --data'))
    .addOption(randomFlag('data'))
    .option('--json', 'print every figure as JSON')
    .option('--full-names', 'print the names of tensors whole')
    .addOption(explorer.conflicts('outputsOnly'))
    .addOption(new Option('--metric <name>', 'the figure for Model Explorer').choices(METRICS));
  command.option('--require-pass', 'exit with 1 unless the verdict is a pass');
  addFlags(command, VALIDATE)
    .addHelpText(
      'after',
      examples(
        'validate model.tflite quantized.tflite --data samples.npy',
        'validate model.tflite quantized.tflite --data samples.npy --json --model-explorer error.json',
      ),
    )
    .action(run);
}
