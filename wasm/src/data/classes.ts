// From labels as the data has them, names or numbers, to the indices of the model's scores.
import { elementCount } from '../arrays.js';
import { BitpressError } from '../errors.js';
import type { Warning } from '../types/common.js';
import type { SignatureInfo } from '../types/inspection.js';
import type { Label, LabelList } from './label-column.js';
import { foldedName } from './names.js';
import { badData, type DataFile, isBadData, quoteAll, readWholeText } from './source.js';
import { listZip } from './zip.js';

export interface Labels {
  at(sample: number): number | undefined;
  /** In the order of their indices, where the labels were names. */
  classes?: string[];
}

export interface ClassRules {
  /** How many classes the model tells apart. Undefined for a model that is no classifier. */
  scores?: number;
  /** Each names the classes in order. The first that has all the labels is used. */
  lists: string[][];
  /** The first list is the user's own, and must do. */
  isGiven: boolean;
  firstLabel?: number;
  warn(warning: Warning): void;
}

/** A fault that stops the job even where the labels were merely found beside the data. */
export class MisnumberedLabels extends BitpressError {
  constructor(message: string) {
    super('bad-data', message);
  }
}

export const isScoreRow = (shape: number[]) =>
  elementCount(shape) > 1 && elementCount(shape) === shape.at(-1);

/** The length of the first output that is one row of scores. */
export const scoreCount = ({ outputs }: SignatureInfo) =>
  outputs.find(({ shape }) => isScoreRow(shape))?.shape.at(-1);

export const linesOf = (file: DataFile) =>
  readWholeText(file)
    .trim()
    .split(/\r\n?|\n/)
    .map((line) => line.trim());

/** The text files in the ZIP that ends a model with metadata. */
export async function classListsIn(model: DataFile): Promise<string[][]> {
  try {
    const files = await listZip(model, { bytes: 0, entries: 0 });
    return files.filter(({ name }) => /\.txt$/i.test(name)).map(linesOf);
  } catch (error) {
    // Most models have no ZIP.
    if (isBadData(error)) return [];
    throw error;
  }
}

function byNumber(labels: Label[], title: string, { scores = 2 ** 31, firstLabel }: ClassRules) {
  const indices = labels.map((label) => Number(label) - (firstLabel ?? 0));
  const wrong = indices.findIndex((at) => !Number.isInteger(at) || at < 0 || at >= scores);
  if (wrong < 0) return indices;
  if (
    firstLabel === undefined &&
    indices.every((at) => Number.isInteger(at) && at >= 1 && at <= scores)
  ) {
    throw new MisnumberedLabels(
      `The labels in ${title} run from ${Math.min(...indices)} to ${scores}, but the model's ` +
        `${scores} scores count from 0. If the labels count from 1, add --first-label 1 (firstLabel).`,
    );
  }
  const known = scores < 2 ** 31 ? `: the model has ${scores} scores` : '';
  return badData(`The label ${labels[wrong]} in ${title} is not a class index${known}`);
}

/** Without a list, the order is alphabetical, as Keras, torchvision and scikit-learn have it. */
function classesFor(names: string[], title: string, { scores, lists, isGiven, warn }: ClassRules) {
  const missingFrom = (list: string[]) => {
    const known = new Set(list.map(foldedName));
    return names.filter((name) => !known.has(foldedName(name)));
  };
  if (isGiven) {
    const missing = missingFrom(lists[0]);
    if (missing.length > 0) badData(`The classes lack ${quoteAll(missing)}, which ${title} has`);
    return lists[0];
  }
  const listed = lists.find(
    (list) => list.length === (scores ?? list.length) && missingFrom(list).length === 0,
  );
  if (listed) return listed;
  const advice = "Give the model's classes in order with --classes (classes)";
  // "Cat" beside "cat" is one class, unless the model has a score for each.
  const distinct =
    new Set(names.map(foldedName)).size === names.length || names.length === scores
      ? names
      : [...new Map(names.toReversed().map((name) => [foldedName(name), name])).values()];
  if (distinct.length !== (scores ?? 2)) {
    const known = scores ? `, but the model has ${scores} scores` : '';
    badData(
      `The labels in ${title} are ${names.length} names, ${quoteAll(names, 4)}${known}. ${advice}`,
    );
  }
  const order = (name: string) => (distinct === names ? name : foldedName(name));
  const sorted = distinct.toSorted((a, b) => (order(a) < order(b) ? -1 : 1));
  warn({
    code: 'class-order-assumed',
    message: `The classes are taken in alphabetical order: ${quoteAll(sorted, 12)}. ${advice}, if it has another.`,
  });
  return sorted;
}

export function resolveLabels(list: LabelList, title: string, rules: ClassRules): Labels {
  const seen = new Set<Label | undefined>();
  for (let sample = 0; sample < list.length; sample++) seen.add(list.at(sample));
  const labels = [...seen].filter((label) => label !== undefined);
  const given = rules.isGiven ? rules.lists[0] : [];
  const areNames =
    labels.some((label) => typeof label === 'string') ||
    labels.every((label) => given.includes(String(label)));
  const classes =
    areNames && labels.length > 0 ? classesFor(labels.map(String), title, rules) : undefined;
  const folded = classes?.map(foldedName) ?? [];
  const indexOf = (name: string) =>
    classes?.includes(name) ? classes.indexOf(name) : folded.indexOf(foldedName(name));
  const indices = classes ? labels.map(String).map(indexOf) : byNumber(labels, title, rules);
  const byLabel = new Map<Label | undefined, number>(
    labels.map((label, at) => [label, indices[at]]),
  );
  return { at: (sample) => byLabel.get(list.at(sample)), classes };
}
