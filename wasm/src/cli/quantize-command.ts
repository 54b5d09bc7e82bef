import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join, parse } from 'node:path';
import { type Command, Option } from 'commander';
import { quantize } from '../api/quantize.js';
import { pathsIn } from '../data/post.js';
import { BitpressError, ioError } from '../errors.js';
import type { QuantizeOptions, RangeOptions } from '../types/jobs.js';
import type { SearchOptions } from '../types/search.js';
import { badUsage, collect, examples, integerIn, numberIn, parseBytes } from './arguments.js';
import {
  addRangeFlags,
  addSamplingFlags,
  dataFrom,
  type SamplingFlags,
  samplingOptionsFrom,
} from './data-flags.js';
import { addIoFlags, type IoFlags } from './io-flags.js';
import { reportText } from './report-text.js';
import { withReport } from './report-file.js';
import { addTargetFlags, type TargetFlags, targetFrom } from './target-flags.js';
import { print, printJson, printWarnings, progressBar } from './terminal.js';
import { addRefusalFlags } from './verdict-flags.js';

interface Flags extends SamplingFlags, RangeOptions, TargetFlags, IoFlags, SearchOptions {
  output?: string;
  recipe?: string;
  calibration?: string[];
  stats?: string;
  validation?: string[];
  validationSamples?: number;
  report?: string;
  align?: boolean;
  allowDegraded?: boolean;
  maxAccuracyDrop?: number;
  runtimeCheck?: boolean;
  json?: boolean;
  fullNames?: boolean;
  model_file?: string;
  output_dir?: string;
  overwrite_outputs?: boolean;
}

const SECONDS_A_WEEK = 604_800;

/** AI Edge Quantizer names its output after the model and the recipe, and spares one that exists. */
async function outputAsAeq(model: string, flags: Flags): Promise<string> {
  if (!flags.recipe) badUsage("--output_dir and --model_file need '--recipe <name|file>'");
  const { name, ext, dir } = parse(model);
  const output = join(flags.output_dir ?? dir, `${name}_${parse(flags.recipe).name}${ext}`);
  if (existsSync(output) && !flags.overwrite_outputs) {
    throw new BitpressError('io', `'${output}' exists. Add --overwrite_outputs to replace it.`);
  }
  await mkdir(dirname(output), { recursive: true }).catch((error) => {
    throw ioError(`create '${dirname(output)}'`, error);
  });
  return output;
}

function optionsFrom(flags: Flags): QuantizeOptions {
  const { io, inputType, outputType, effort, minSnr, maxBytes, timeBudget, without, curve } = flags;
  const { recipe, movingAverage, keepState, validationSamples, align, allowDegraded } = flags;
  return {
    ...samplingOptionsFrom(flags),
    ...{ io, inputType, outputType, effort, minSnr, maxBytes, timeBudget, without, curve },
    ...{ recipe, movingAverage, keepState, validationSamples, align, allowDegraded },
    calibration: dataFrom(flags.calibration, flags.random),
    validation: dataFrom(flags.validation),
    statistics: flags.stats,
    runtimeCheck: flags.runtimeCheck,
    maxAccuracyDrop: flags.maxAccuracyDrop,
    target: targetFrom(flags),
  };
}

async function run(argument: string | undefined, flags: Flags) {
  if (argument && flags.model_file) badUsage('give the model once, with or without --model_file');
  const model = argument ?? flags.model_file ?? badUsage("missing required argument 'model'");
  if (!flags.output && !flags.model_file && !flags.output_dir) {
    badUsage("required option '-o, --output <file>' not specified");
  }
  const options = optionsFrom(flags);
  const output = flags.output ?? (await outputAsAeq(model, flags));
  const { recipe, stats, labels } = flags;
  const samples = [options.calibration, options.validation].flatMap(pathsIn);
  const report = await withReport(
    flags.report,
    [model, output, recipe, stats, labels, ...samples],
    () => quantize(model, { ...options, ...progressBar, output }),
  );
  if (flags.json) printJson({ ok: true, output, report });
  else print(reportText(report, output, flags.fullNames));
  printWarnings(report.warnings);
}

/** With `--json`, a program reads of a failure where it reads of a success. */
async function runAndTell(argument: string | undefined, flags: Flags) {
  try {
    await run(argument, flags);
  } catch (error) {
    if (flags.json && error instanceof BitpressError) {
      const { kind, message, report } = error;
      printJson({ ok: false, error: { kind, message }, report });
    }
    throw error;
  }
}

function addSearchFlags(command: Command) {
  const effort = new Option('--effort <effort>', 'best tunes ranges and weights on the samples');
  command
    .optionsGroup('Searching for accuracy:')
    .addOption(effort.choices(['fast', 'best']))
    .option(
      '--min-snr <dB>',
      'find a small model that reaches this on every output',
      numberIn(-200, 200),
    )
    .option('--max-bytes <n>', 'find the most accurate model of at most this size', parseBytes)
    .option('--time-budget <seconds>', 'then keep the best so far', numberIn(0, SECONDS_A_WEEK))
    .option('--without <method>', 'leave a method out of best (repeatable)', collect)
    .option('--curve', 'put the curve of size against error in the report');
}

export function addQuantizeCommand(program: Command) {
  const command = program
    .command('quantize')
    .summary('quantize a model, and check the result')
    .description(
      'Quantizes a .tflite, .task or .litertlm file. It runs the result, and refuses a poor one.',
    )
    .usage('<model> -o <file> [--calibration <path>] [options]')
    .argument('[model]', 'the float model')
    .option('-o, --output <file>', 'where to write the result')
    .option(
      '-r, --recipe <name|file>',
      'auto (the default), static_wi8_ai8, static_wi8_ai16, dynamic_wi8_afp32, ' +
        'dynamic_wi4b32_afp32, weight_only_wi8_afp32, float16, or another built-in recipe',
    )
    .option('-c, --calibration <[name=]path>', 'samples: a file or folder (repeatable)', collect)
    .option('--stats <file>', "statistics from 'bitpress calibrate' or AI Edge Quantizer")
    .option(
      '--report <file>',
      'write all that was done and measured as JSON, even of a refused result',
    )
    .option('--json', "print the report, or the error's kind, as JSON")
    .option('--full-names', 'print the names of layers whole');
  addIoFlags(command)
    .option('--validation <[name=]path>', 'check the result on these samples instead', collect)
    .option('--validation-samples <n>', 'check it on at most this many', integerIn(1));
  addRefusalFlags(command).option('--no-runtime-check', 'do not run the result on LiteRT.js');
  addSearchFlags(command);
  addTargetFlags(command);
  addRangeFlags(command).option('--align', 'one scale for tensors that cross signatures');
  addSamplingFlags(command, 'calibration')
    .optionsGroup('As AI Edge Quantizer spells them:')
    .option('--model_file <file>', 'the model')
    .addOption(
      new Option('--output_dir <folder>', 'write MODEL_RECIPE.tflite here').conflicts('output'),
    )
    .option('--overwrite_outputs', 'replace that file if it exists')
    .addHelpText(
      'after',
      examples(
        'quantize model.tflite -o small.tflite --calibration samples.npy',
        'quantize model.tflite -o small.tflite --recipe dynamic_wi8_afp32',
        'quantize model.tflite -o small.tflite --recipe static_wi8_ai8 --calibration samples.npy',
        'quantize model.tflite -o small.tflite --calibration photos --image-range -1..1 --io uint8',
        'quantize model.tflite -o small.tflite --calibration samples.npy --effort best --report report.json',
      ),
    )
    .action(runAndTell);
}
