// The command and the script that do what the page would.
import { checkpointFolder } from '../../lib/checkpoint';
import type { OpenModel } from '../../state/models';
import { resultFileName, statisticsFileName } from '../../state/naming';
import { optionsOf, type DataSource, type Request } from '../../state/request';

export const RECIPE_FILE = 'recipe.json';
const SAMPLES_FOLDER = 'samples';
const CHECKPOINT_FOLDER = 'checkpoint';
const MOST_PATHS = 4;

/** A leading ./ keeps a name from being taken for a flag. */
const asPath = (name: string) => (name.startsWith('-') ? `./${name}` : name);

/** As it was given, perhaps inside a folder. */
const pathOf = ({ file, fileName }: OpenModel) => (file instanceof File ? file.name : fileName);

const topsOf = (data: DataSource | undefined) => [
  ...new Set(data?.files.map(({ name }) => asPath(name.split('/')[0]))),
];

/** Each set of samples: the bundle's model that it is for, and its paths. Many files need a folder. */
function setsOf({ samples }: Request) {
  const sets = samples?.data.byModel ?? new Map([['', samples?.data]]);
  return [...sets].map(([member, data], at) => {
    const tops = topsOf(data);
    const folder =
      tops.length > MOST_PATHS && (member ? `${SAMPLES_FOLDER}_${at + 1}` : SAMPLES_FOLDER);
    return { member, folder, paths: folder ? [folder] : tops };
  });
}

function calibrationOf(request: Request) {
  const sets = setsOf(request).map(
    ({ member, paths }) => [member, paths.length > 1 ? paths : paths[0]] as const,
  );
  return request.samples?.data.byModel ? Object.fromEntries(sets) : sets[0][1];
}

const hasLooseCheckpoint = ({ samples }: Request) =>
  samples?.options.checkpoint && !checkpointFolder(samples.options.checkpoint);

/** What the user must do before the snippet finds its files. */
export const preparationsFor = (model: OpenModel, request: Request) =>
  [
    ...setsOf(request).map(
      ({ member, folder }) =>
        folder && `Put the samples${member && ` for ${member}`} in a folder named ${folder}.`,
    ),
    hasLooseCheckpoint(request) &&
      `Put the checkpoint's files in a folder named ${CHECKPOINT_FOLDER}.`,
    request.recipe.isCustom && `Export the rules as ${RECIPE_FILE}.`,
    request.statistics && `Save the statistics, under Data, as ${statisticsFileName(model)}.`,
  ].filter(Boolean);

/** The options of `quantize`, with paths in place of files. */
function writtenOptions(model: OpenModel, request: Request) {
  const { recipe, samples, statistics } = request;
  const { labels, classes, tokenizer, checkpoint, target, ...others } = optionsOf(request);
  const { runtime, ...constraints } = target;
  const isPlain = Object.values(constraints).every((value) => value === undefined);
  return {
    recipe: recipe.isCustom ? RECIPE_FILE : recipe.name,
    calibration: calibrationOf(request) ?? samples?.data.input,
    statistics: statistics && asPath(statisticsFileName(model)),
    labels: labels && asPath(labels.name),
    classes: classes && asPath(classes.name),
    tokenizer: tokenizer && asPath(tokenizer.name),
    checkpoint: checkpoint && asPath(checkpointFolder(checkpoint) || CHECKPOINT_FOLDER),
    ...others,
    target: isPlain ? (runtime === 'litert' ? undefined : runtime) : target,
  };
}

export function scriptFor(model: OpenModel, request: Request): string {
  const options = { ...writtenOptions(model, request), output: resultFileName(model, request) };
  const lines = Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `  ${key}: ${JSON.stringify(value)},`);
  return [
    'import { quantize } from "bitpress";',
    '',
    `const { report } = await quantize(${JSON.stringify(pathOf(model))}, {`,
    ...lines,
    '});',
  ].join('\n');
}

const quoted = (word: string) =>
  /^[\w.,/=+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

const kebabCase = (key: string) => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Most flags are an option's name in kebab case; the rest are spelled out here. */
function flagsOf(model: OpenModel, request: Request): [string, unknown][] {
  const {
    calibration,
    statistics,
    image = {},
    links = [],
    outputKind = {},
    ...plain
  } = writtenOptions(model, request);
  const { runtime, ...constraints } = request.target;
  const { size, ...pixels } = image;
  const samples = setsOf(request).flatMap(({ member, paths }) =>
    paths.map((path): [string, unknown] => ['calibration', member ? `${member}=${path}` : path]),
  );
  if (calibration instanceof Object && 'random' in calibration)
    samples.push(['random', calibration.random]);
  return [
    ...samples,
    ...Object.entries({
      ...plain,
      ...constraints,
      stats: statistics,
      target: runtime !== 'litert' && runtime,
      resetState: plain.keepState === false,
    }),
    ...Object.entries({ ...pixels, size: size && `${size.width}x${size.height}` }).map(
      ([key, value]): [string, unknown] => [`image-${key}`, value],
    ),
    ...Object.entries(outputKind).map(([name, kind]): [string, unknown] => [
      'output-kind',
      `${name}=${kind}`,
    ]),
    ...links.map(({ output, input }): [string, unknown] => ['link', `${output}=${input}`]),
  ];
}

export function commandFor(model: OpenModel, request: Request): string {
  const flags = flagsOf(model, request)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(
      ([key, value]) => `--${kebabCase(key)}${value === true ? '' : ` ${quoted(String(value))}`}`,
    );
  const [input, output] = [pathOf(model), resultFileName(model, request)].map(asPath).map(quoted);
  return [`npx bitpress quantize ${input}`, `-o ${output}`, ...flags].join(' \\\n  ');
}
