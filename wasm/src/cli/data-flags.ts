// The flags that say how samples are read, for every command that takes some.
import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { IMAGE_CHOICES } from '../data/image-settings.js';
import type { DataInput, DataOptions, ImageOptions } from '../types/data.js';
import type { SamplingOptions, StateLink } from '../types/jobs.js';
import { badUsage, integerIn, numberIn, parseNumber } from './arguments.js';

export interface DataFlags extends Pick<DataOptions, 'signature' | 'maxSamples' | 'skipInvalid'> {
  labels?: string;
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
  holdout?: number;
  link?: StateLink[];
  jobs?: number;
}

const AEQ_MOVING_AVERAGE = 0.95;

const parseNumbers = (text: string) => text.split(',').map(parseNumber);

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
    .option('--labels <file>', "each sample's class index, to measure accuracy")
    .option('--signature <key>', 'the signature of samples that do not name one')
    .option('--max-samples <n>', 'use at most this many, evenly spread', integerIn(1))
    .option('--skip-invalid', 'pass over samples with NaN or infinity, and broken images')
    .addOption(choice('fit', "how images get the input's size"))
    .addOption(choice('color', 'the channels'))
    .addOption(choice('layout', "where the channel axis is, if the input's shape leaves doubt"))
    .addOption(choice('range', "what pixels become; by default as the model's metadata says"))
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
      'keep this share out of calibration, for checking',
      numberIn(0, 0.9),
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
  return command
    .optionsGroup('Calibrating:')
    .addOption(average.preset(String(AEQ_MOVING_AVERAGE)).argParser(numberIn(0, 1)))
    .option('--keep-state', "carry the model's variables over from one sample to the next");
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
  const image = {
    fit: flags.imageFit,
    color: flags.imageColor,
    layout: flags.imageLayout,
    range: flags.imageRange,
    mean: flags.imageMean,
    std: flags.imageStd,
    size: flags.imageSize,
  };
  return { labels, signature, maxSamples, skipInvalid, image };
}

export function samplingOptionsFrom(flags: SamplingFlags): SamplingOptions {
  return { ...dataOptionsFrom(flags), holdout: flags.holdout, links: flags.link, jobs: flags.jobs };
}
