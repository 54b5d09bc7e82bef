// The flags that say how samples are read, for every command that takes some.
import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { IMAGE_CHOICES } from '../data/image-settings.js';
import type { DataInput, DataOptions, ImageOptions } from '../types/data.js';
import type { SamplingOptions, StateLink } from '../types/jobs.js';
import { badUsage, integerIn, numberIn, parseNumber } from './arguments.js';

export interface DataFlags extends Omit<DataOptions, 'image'> {
  labels?: string;
  classes?: string;
  imageFit?: ImageOptions['fit'];
  imageColor?: ImageOptions['color'];
  imageLayout?: ImageOptions['layout'];
  imageRange?: ImageOptions['range'];
  imageMean?: number[];
  imageStd?: number[];
  imageSize?: ImageOptions['size'];
}

export interface SamplingFlags extends DataFlags {
  random?: number;
  holdout?: SamplingOptions['holdout'];
  link?: StateLink[];
  jobs?: number;
}

const AEQ_MOVING_AVERAGE = 0.95;

const parseNumbers = (text: string) => text.split(',').map(parseNumber);

const parseNames = (text: string) => text.split(',').map((name) => name.trim());
const parseShare = (text: string) => (text === 'auto' ? text : numberIn(0, 0.9)(text));

function parseSize(text: string) {
  const [, width, height] = /^(\d+)x(\d+)$/i.exec(text) ?? [];
  if (!width) throw new InvalidArgumentError('It must be WIDTHxHEIGHT, as in 640x480.');
  return { width: Number(width), height: Number(height) };
}

function collectLink(text: string, earlier: StateLink[] = []) {
  const [, output, input] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!output) throw new InvalidArgumentError('It must be OUTPUT=INPUT.');
  return [...earlier, { output, input }];
}

export function addDataFlags(command: Command): Command {
  const choice = (name: keyof typeof IMAGE_CHOICES, help: string) =>
    new Option(`--image-${name} <${name}>`, help).choices(IMAGE_CHOICES[name]);
  return command
    .optionsGroup('Reading samples:')
    .option('--labels <file>', "each sample's class, to measure accuracy")
    .option('--classes <file>', "the model's class names in order, one a line")
    .option('--first-label <n>', 'the label of the first score, if not 0', integerIn(-1e6, 1e6))
    .option('--columns <a,b,...>', "a table's features, by heading or as in 2-5", parseNames)
    .option('--label-column <name>', "a table's column of labels")
    .option('--audio-rate <Hz>', 'the sample rate that the model takes', integerIn(1, 1e6))
    .option('--signature <key>', 'the signature of samples that do not name one')
    .option('--max-samples <n>', 'use at most this many, evenly spread', integerIn(1))
    .option('--skip-invalid', 'pass over samples with NaN or infinity, and broken images')
    .addOption(choice('fit', "how images get the input's size"))
    .addOption(choice('color', 'the channels'))
    .addOption(choice('layout', "where the channel axis is, if the input's shape leaves doubt"))
    .addOption(choice('range', "what pixels become, unless the model's metadata says"))
    .option(
      '--image-mean <m[,m,m]>',
      'pixels of 0 to 255 become (pixel - mean) / std',
      parseNumbers,
    )
    .option('--image-std <s[,s,s]>', 'see --image-mean', parseNumbers)
    .option('--image-size <WxH>', 'for an input with a dynamic height and width', parseSize);
}

/** The data flags, and those of the commands that run the model over all samples. */
export function addSamplingFlags(command: Command, dataFlag: string): Command {
  const random = new Option('--random <n>', 'use random samples, which seldom suit a real model');
  return addDataFlags(command)
    .addOption(random.argParser(integerIn(1)).conflicts(dataFlag))
    .option(
      '--holdout <share>',
      'keep this share out of calibration, for checking; or auto',
      parseShare,
    )
    .option(
      '--link <output=input>',
      'feed a state output back to its input (repeatable)',
      collectLink,
    )
    .option('-j, --jobs <n>', 'how many workers; the result is the same', integerIn(1, 256));
}

export function addRangeFlags(command: Command): Command {
  const average = new Option(
    '--moving-average [weight]',
    "average each sample's range, as AI Edge Quantizer does, in place of the true extremes",
  );
  command
    .optionsGroup('Calibrating:')
    .addOption(average.preset(String(AEQ_MOVING_AVERAGE)).argParser(numberIn(0, 1)));
  return addStateFlags(command);
}

/** Sets `keepState`, which stays undefined without either flag. */
export function addStateFlags(command: Command): Command {
  const reset = new Option('--reset-state', 'reset them for each sample; by default both are tried');
  return command
    .option('--keep-state', "carry the model's variables over from one sample to the next")
    .addOption(reset.implies({ keepState: false }));
}

/** Each is PATH, or NAME=PATH with an input's name, a signature's key or KEY=INPUT=PATH. */
export function dataFrom(paths: string[] = [], random?: number): DataInput | undefined {
  if (random !== undefined) return { random };
  const isNamed = (path: string) => path.indexOf('=') > 0 && !existsSync(path);
  if (!paths.some(isNamed)) return paths.length > 0 ? paths : undefined;
  const byName = new Map<string, string[]>();
  for (const path of paths) {
    if (!isNamed(path)) badUsage(`give '${path}' a name too, as in NAME=${path}`);
    const name = path.slice(0, path.indexOf('='));
    byName.set(name, [...(byName.get(name) ?? []), path.slice(name.length + 1)]);
  }
  return Object.fromEntries([...byName].map(([name, own]) => [name, dataFrom(own) as DataInput]));
}

export function dataOptionsFrom(flags: DataFlags): DataOptions {
  const { labels, signature, maxSamples, skipInvalid } = flags;
  const { classes, firstLabel, columns, labelColumn, audioRate } = flags;
  const image = {
    fit: flags.imageFit,
    color: flags.imageColor,
    layout: flags.imageLayout,
    range: flags.imageRange,
    mean: flags.imageMean,
    std: flags.imageStd,
    size: flags.imageSize,
  };
  return {
    ...{ labels, classes, firstLabel, columns, labelColumn },
    ...{ signature, maxSamples, skipInvalid, image, audioRate },
  };
}

export function samplingOptionsFrom(flags: SamplingFlags): SamplingOptions {
  return { ...dataOptionsFrom(flags), holdout: flags.holdout, links: flags.link, jobs: flags.jobs };
}
