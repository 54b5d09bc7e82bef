// Decides which of a bundle's models a data set is for.
import { describeData } from '../api/data.js';
import { isByName, isOneShot, isRandom } from '../data/post.js';
import { badData, isBadData, quoteAll } from '../data/source.js';
import type { DataInput, DescribeDataOptions } from '../types/data.js';
import { DECODER, type Member } from './bundle.js';

const stemOf = (path: string) => path.replace(/^.*\/|\.tflite$/g, '');

/** Of "hand_detector" and "hand_landmarks_detector", the first sees the whole picture. */
const isFirstStage = (path: string) =>
  /detect/i.test(stemOf(path)) && !/landmark/i.test(stemOf(path));

function pathNamed(paths: string[], name: string): string | undefined {
  const named = paths.filter((path) => path === name || stemOf(path) === stemOf(name));
  return named.length === 1 ? named[0] : named.find((path) => path === name);
}

/** The data of each model that gets any. */
export async function assignSamples(
  models: Map<string, Member>,
  data: DataInput | undefined,
  options: DescribeDataOptions,
): Promise<Map<string, DataInput>> {
  const paths = [...models.keys()];
  if (data === undefined) return new Map();
  const advice = `Give each model's samples under its name, as in ${stemOf(paths[0])}=PATH`;
  if (isByName(data) && Object.keys(data).some((name) => pathNamed(paths, name))) {
    const pathOf = (name: string) =>
      pathNamed(paths, name) ??
      badData(`The bundle has no model '${name}'; it has ${quoteAll(paths)}`);
    return new Map(Object.entries(data).map(([name, own]) => [pathOf(name), own]));
  }
  if (models.has(DECODER)) return new Map([[DECODER, data]]);
  if (isRandom(data) || paths.length === 1) return new Map(paths.map((path) => [path, data]));
  if (isOneShot(data)) badData(`The bundle has the models ${quoteAll(paths)}. ${advice}.`);

  const misfits = new Map<string, string>();
  for (const [path, { file }] of models) {
    await describeData({ posted: file }, data, options).catch((error) => {
      if (!isBadData(error)) throw error;
      misfits.set(path, `For '${path}': ${error.message}.`);
    });
  }
  const fitting = paths.filter((path) => !misfits.has(path));
  if (fitting.length === 0)
    badData(`The samples fit no model of the bundle. ${[...misfits.values()].join(' ')}`);
  const chosen = fitting.length === 1 ? fitting : fitting.filter(isFirstStage);
  if (chosen.length !== 1) badData(`The samples fit ${quoteAll(fitting)} alike. ${advice}.`);
  return new Map([[chosen[0], data]]);
}
