import { type Command, Option } from 'commander';
import { type ModelExplorerMetric, toModelExplorer } from '../api/model-explorer.js';
import { validate } from '../api/validate.js';
import { pathsIn } from '../data/post.js';
import { badUsage, collect, examples } from './arguments.js';
import {
  addSamplingFlags,
  dataFrom,
  type SamplingFlags,
  samplingOptionsFrom,
} from './data-flags.js';
import { validationText } from './report-text.js';
import { withJsonFile } from './side-file.js';
import { print, printJson, printWarnings, progressBar } from './terminal.js';

interface Flags extends SamplingFlags {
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
  const options = { ...samplingOptionsFrom(flags), ...progressBar, outputsOnly: flags.outputsOnly };
  const validation = await withJsonFile(
    flags.modelExplorer,
    [model, quantized, flags.labels, ...pathsIn(data)],
    () => validate(model, quantized, data, options),
    (result) => toModelExplorer(result, flags.metric),
  );
  if (flags.json) printJson(validation);
  else print(validationText(validation));
  printWarnings(validation.warnings);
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
    .addOption(explorer.conflicts('outputsOnly'))
    .addOption(new Option('--metric <name>', 'the figure for Model Explorer').choices(METRICS));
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
