// Sorts the caller's data, on the caller's thread, into what a worker reads for itself and the
// iterables that are sent to it sample by sample.
import { host } from '#host';
import { arrayFault, copyOf, typeOfArray, withOwnBuffer } from '../arrays.js';
import { isFileInput, postFile } from '../engine/files.js';
import { BitpressError } from '../errors.js';
import { plainOptions } from '../options/option.js';
import { DATA } from '../options/schema.js';
import type { NdArray, TypedArray } from '../types/common.js';
import type { DataInput, DataOptions, NamedFile, RandomData, Sample } from '../types/data.js';
import type { StateLink } from '../types/jobs.js';
import { checkpointPaths, postCheckpoint } from './checkpoint/post.js';
import { arrayFromLists } from './json.js';
import type { Label } from './label-column.js';
import type { PostedData, PostedSample, PostedValues, Scope } from './protocol.js';

export interface Stream {
  scope: Scope;
  samples: Iterable<Sample> | AsyncIterable<Sample>;
}

const isObject = (value: unknown): value is Record<string | symbol, unknown> =>
  typeof value === 'object' && value !== null;
const isTypedArray = (value: unknown): value is TypedArray => ArrayBuffer.isView(value);
const isNdArray = (value: unknown): value is NdArray =>
  isObject(value) && isTypedArray(value.data) && Array.isArray(value.shape);
const isNamedFile = (value: unknown): value is NamedFile =>
  isObject(value) && typeof value.name === 'string' && isFileInput(value.contents);
export const isRandom = (value: unknown): value is RandomData =>
  isObject(value) && typeof value.random === 'number';
const isFileList = (value: unknown): value is FileList =>
  typeof FileList !== 'undefined' && value instanceof FileList;
const isListedFile = (value: unknown) =>
  typeof value === 'string' || value instanceof Blob || isNamedFile(value);

const isIterable = (value: object) => Symbol.iterator in value || Symbol.asyncIterator in value;

export const isByName = (value: unknown): value is Record<string, DataInput> =>
  isObject(value) &&
  Object.getPrototypeOf(value) === Object.prototype &&
  ![isNdArray, isNamedFile, isRandom, isIterable].some((test) => test(value));

/** Whether reading the data may use it up, as it does a generator. */
export function isOneShot(value: unknown): boolean {
  if (!isObject(value) || Array.isArray(value) || isTypedArray(value) || isFileList(value))
    return false;
  return isIterable(value) || Object.values(value).some(isOneShot);
}

function refuse(message: string): never {
  throw new BitpressError('bad-data', message);
}

function checkedArray({ type, shape, data }: NdArray, title: string): NdArray {
  const array = { type: type ?? typeOfArray(data), shape, data };
  const fault = arrayFault(array);
  return fault ? refuse(`${title} ${fault}`) : array;
}

const postNamed = async (file: NamedFile) => ({
  ...(await postFile(file.contents, file.name)),
  name: file.name.replaceAll('\\', '/'),
});

async function addFiles(posted: PostedData, inputs: unknown[], scope: Scope) {
  const isChosen = inputs.length === 1;
  for (const input of inputs) {
    if (typeof input === 'string') {
      const own = host.postPath(input).name;
      const { files, brokenLinks } = await host.listPath(input);
      posted.brokenLinks.push(...brokenLinks);
      for (const file of files) {
        posted.files.push({ scope, file, isChosen: isChosen && file.name === own });
      }
    } else {
      const file = isNamedFile(input)
        ? await postNamed(input)
        : await postFile(input as Blob, 'data');
      posted.files.push({ scope, file, isChosen });
    }
  }
}

async function sort(input: unknown, scope: Scope, posted: PostedData, streams: Stream[]) {
  const list = isFileList(input) ? [...input] : input;
  if (isFileInput(input) || isNamedFile(input)) {
    await addFiles(posted, [input], scope);
  } else if (Array.isArray(list) && list.some(isListedFile)) {
    await addFiles(posted, list, scope);
  } else if (isNdArray(input)) {
    const array = checkedArray(input, 'The array of samples');
    posted.arrays.push({ scope, array: { ...array, data: withOwnBuffer(array.data) } });
  } else if (isRandom(input)) {
    posted.random.push({ scope, count: input.random, seed: input.seed ?? 0 });
  } else if (isTypedArray(input) || !isObject(input) || scope.length > 2) {
    refuse('Data must be a file, a list of files, a list of samples or { type, shape, data }');
  } else if (isIterable(input)) {
    streams.push({ scope, samples: input as unknown as Stream['samples'] });
  } else {
    for (const [name, part] of Object.entries(input))
      await sort(part, [...scope, name], posted, streams);
  }
}

async function postLabels(labels: DataOptions['labels']): Promise<PostedData['labels']> {
  if (labels === undefined) return undefined;
  if (isNamedFile(labels)) return postNamed(labels);
  // A Uint8Array is either the bytes of an .npy or the class indices themselves.
  const isList =
    !isFileInput(labels) ||
    (labels instanceof Uint8Array && String.fromCharCode(...labels.subarray(1, 6)) !== 'NUMPY');
  if (!isList) return postFile(labels, 'labels');
  return Array.from(labels as ArrayLike<Label>, (label) =>
    typeof label === 'string' ? label : Number(label),
  );
}

async function postClasses(classes: DataOptions['classes']): Promise<PostedData['classes']> {
  if (classes === undefined || Array.isArray(classes)) return classes?.map(String);
  return isNamedFile(classes) ? postNamed(classes) : postFile(classes, 'classes');
}

export async function postTokenizer(file: DataOptions['tokenizer']) {
  if (file === undefined) return undefined;
  return isNamedFile(file) ? postNamed(file) : postFile(file, 'tokenizer');
}

export async function postData(input: DataInput, options: DataOptions & { links?: StateLink[] }) {
  const checkpoint = await postCheckpoint(options.checkpoint, (file) =>
    isNamedFile(file) ? postNamed(file) : postFile(file, 'checkpoint'),
  );
  const posted: PostedData = {
    files: [],
    arrays: [],
    random: [],
    brokenLinks: [],
    labels: await postLabels(options.labels),
    classes: await postClasses(options.classes),
    tokenizer: (await postTokenizer(options.tokenizer)) ?? checkpoint?.tokenizer,
    checkpoint,
    linked: options.links?.map((link) => link.input) ?? [],
    options: plainOptions(DATA, options),
  };
  const streams: Stream[] = [];
  await sort(input, [], posted, streams);
  return { posted, streams };
}

/** The paths in the caller's data, which an output must not replace. */
export function pathsIn(input: unknown): string[] {
  if (typeof input === 'string') return [input];
  if (Array.isArray(input)) return input.filter((item) => typeof item === 'string');
  return isByName(input) ? Object.values(input).flatMap(pathsIn) : [];
}

/** The files that say how data is read, which an output must not replace either. */
export const sideFilesIn = ({ labels, classes, tokenizer, checkpoint }: DataOptions) => [
  labels,
  classes,
  tokenizer,
  ...checkpointPaths(checkpoint),
];

/** Copies the values, since a generator may fill the same buffer for its next sample. */
function postValues(values: unknown, title: string): PostedValues {
  if (isNdArray(values)) {
    return { ...checkedArray(values, title), data: copyOf(values.data), flat: false };
  }
  if (isTypedArray(values)) {
    return { type: typeOfArray(values), shape: [values.length], data: copyOf(values), flat: true };
  }
  const array = arrayFromLists(values, title) ?? refuse(`${title} has lists of unlike lengths`);
  return { ...array, flat: true };
}

export function postSample(sample: unknown, index: number, [signature]: Scope): PostedSample {
  const title = `Sample ${index}`;
  const isWrapped = isObject(sample) && 'inputs' in sample;
  const inputs = isWrapped ? sample.inputs : sample;
  const notes = isWrapped ? (sample as Pick<PostedSample, 'label' | 'signature'>) : {};
  const head = { index, signature: notes.signature ?? signature, label: notes.label };
  const isValues = (value: unknown) => isNdArray(value) || isTypedArray(value);
  if (Array.isArray(inputs) && inputs.some(isValues)) {
    return { ...head, inputs: inputs.map((values) => postValues(values, title)) };
  }
  if (!isObject(inputs) || Array.isArray(inputs) || isValues(inputs)) {
    return { ...head, inputs: [postValues(inputs, title)] };
  }
  const named = Object.entries(inputs).map(([name, values]) => [name, postValues(values, title)]);
  return { ...head, inputs: Object.fromEntries(named) };
}
