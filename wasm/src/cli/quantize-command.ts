import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join, parse } from 'node:path';
import { type Command, Option } from 'commander';
import { quantize } from '../api/quantize.js';
import { pathsIn, sideFilesIn } from '../data/post.js';
import { BitpressError, ioError } from '../errors.js';
import { QUANTIZE } from '../options/schema.js';
import { badUsage, examples } from './arguments.js';
import { dataFrom, randomFlag, samplesFlag } from './data-flags.js';
import { addFlags, optionsFrom } from './flags.js';
import { recipeList } from './recipe-list.js';
import { reportText } from './report-text.js';
import { withReport } from './report-file.js';
import { print, printJson, printWarnings, progressBar } from './terminal.js';

interface Flags {
  output?: string;
  recipe?: string;
  calibration?: string[];
  random?: number;
  validation?: string[];
  report?: string;
  json?: boolean;
  fullNames?: boolean;
  model_file?: string;
  output_dir?: string;
  overwrite_outputs?: boolean;
}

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

async function run(argument: string | undefined, flags: Flags) {
  if (argument && flags.model_file) badUsage('give the model once, with or without --model_file');
  const model = argument ?? flags.model_file ?? badUsage("missing required argument 'model'");
  if (!flags.output && !flags.model_file && !flags.output_dir) {
    badUsage("required option '-o, --output <file>' not specified");
  }
  const options = {
    ...optionsFrom(flags, QUANTIZE),
    calibration: dataFrom(flags.calibration, flags.random),
    validation: dataFrom(flags.validation),
  };
  const output = flags.output ?? (await outputAsAeq(model, flags));
  const { recipe, statistics } = options;
  const samples = [options.calibration, options.validation].flatMap(pathsIn);
  const report = await withReport(
    flags.report,
    [model, output, recipe, statistics, ...sideFilesIn(options), ...samples],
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
    .addOption(samplesFlag('-c, --calibration'))
    .addOption(samplesFlag('--validation', 'check the result on these samples instead'))
    .addOption(randomFlag('calibration'))
    .option(
      '--report <file>',
      'write all that was done and measured as JSON, even of a refused result',
    )
    .option('--json', "print the report, or the error's kind, as JSON")
    .option('--full-names', 'print the names of layers whole');
  addFlags(command, QUANTIZE)
    .optionsGroup('As AI Edge Quantizer spells them:')
    .option('--model_file <file>', 'the model')
    .addOption(
      new Option('--output_dir <folder>', 'write MODEL_RECIPE.tflite here').conflicts('output'),
    )
    .option('--overwrite_outputs', 'replace that file if it exists')
    .addHelpText('after', recipeList)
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
