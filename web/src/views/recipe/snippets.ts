// The command and the script that do what the page would.
import type { OpenModel } from '../../state/models';
import type { Request } from '../../state/request';
import { resultFileName } from '../../state/runs';

export const RECIPE_FILE = 'recipe.json';
const STATISTICS_FILE = 'statistics.json';
const MOST_PATHS = 4;

/** A leading ./ keeps a name from being taken for a flag. */
const asPath = (name: string) => (name.startsWith('-') ? `./${name}` : name);

function dataPaths(files: File[]): string[] {
  const tops = [...new Set(files.map(({ name }) => asPath(name.split('/')[0])))];
  return tops.length > MOST_PATHS ? ['samples/'] : tops;
}

/** The options of `quantize`, with paths in place of files. */
function optionsOf({ recipe, data, dataOptions, statistics, tuning, target }: Request) {
  const { runtime, ...constraints } = target;
  const isPlain = Object.values(constraints).every((value) => value === undefined);
  const paths = data?.files.length ? dataPaths(data.files) : undefined;
  return {
    recipe: recipe.isCustom ? RECIPE_FILE : recipe.name,
    calibration: paths?.length === 1 ? paths[0] : (paths ?? data?.input),
    statistics: statistics && STATISTICS_FILE,
    ...dataOptions,
    labels: dataOptions.labels && asPath(dataOptions.labels.name),
    ...tuning,
    target: isPlain ? (runtime === 'litert' ? undefined : runtime) : target,
  };
}

export function scriptFor(model: OpenModel, request: Request): string {
  const options = { ...optionsOf(request), output: resultFileName(model, request) };
  const lines = Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `  ${key}: ${JSON.stringify(value)},`);
  return [
    'import { quantize } from "bitpress";',
    '',
    `const { report } = await quantize(${JSON.stringify(model.fileName)}, {`,
    ...lines,
    '});',
  ].join('\n');
}

const quoted = (word: string) =>
  /^[\w.,/=+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

const kebabCase = (key: string) => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Most flags are an option's name in kebab case; the rest are spelled out here. */
function flagsOf(request: Request): [string, unknown][] {
  const { calibration, statistics, image = {}, links = [], ...plain } = optionsOf(request);
  const { runtime, ...constraints } = request.target;
  const { size, ...pixels } = image;
  const samples = [calibration ?? []]
    .flat()
    .map((path): [string, unknown] =>
      typeof path === 'string'
        ? ['calibration', path]
        : ['random', (path as { random: number }).random],
    );
  return [
    ...samples,
    ...Object.entries({
      ...plain,
      ...constraints,
      stats: statistics,
      target: runtime === 'micro' && runtime,
    }),
    ...Object.entries({ ...pixels, size: size && `${size.width}x${size.height}` }).map(
      ([key, value]): [string, unknown] => [`image-${key}`, value],
    ),
    ...links.map(({ output, input }): [string, unknown] => ['link', `${output}=${input}`]),
  ];
}

export function commandFor(model: OpenModel, request: Request): string {
  const flags = flagsOf(request)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(
      ([key, value]) => `--${kebabCase(key)}${value === true ? '' : ` ${quoted(String(value))}`}`,
    );
  const [input, output] = [model.fileName, resultFileName(model, request)].map(asPath).map(quoted);
  return [`npx bitpress quantize ${input}`, `-o ${output}`, ...flags].join(' \\\n  ');
}
