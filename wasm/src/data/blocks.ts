// From the caller's files to one block of samples for each signature.
import { BitpressError } from '../errors.js';
import type { PostedFile } from '../engine/protocol.js';
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import { openFile } from '../worker/reader.js';
import { arraySource, inMemory } from './array-source.js';
import { type AssignContext, assignInputs, groupBySignature, signatureNamed } from './assign.js';
import { bindColumn, type Column } from './column.js';
import { discover, isSystemFile, passedOverWarning } from './discover.js';
import { randomColumn } from './generated.js';
import {
  type Labels,
  labelsFromFolders,
  labelsInArray,
  labelsInFile,
  labelsInSources,
} from './labels.js';
import { checkLimit, LIMITS } from './limits.js';
import { inputNamed } from './names.js';
import { scalePixelArrays } from './pixel-arrays.js';
import type { PostedData, Scope } from './protocol.js';
import { badData, type DataFile, isBadData, quoteAll, type Source } from './source.js';

export interface Block {
  signature: SignatureInfo;
  /** A linked state input may have none. */
  columns: Map<PortInfo, Column>;
  count: number;
  labels?: Labels;
}

function dataFile(file: PostedFile, scope: Scope, { host }: AssignContext): DataFile {
  return { name: file.name, path: file.name.split('/'), scope, open: () => openFile(host, file) };
}

function checkScopes(data: PostedData, signatures: SignatureInfo[], inputs: PortInfo[]) {
  const names = new Set(
    [...data.files, ...data.arrays, ...data.random].flatMap(({ scope }) => scope),
  );
  const keys = signatures.map(({ key }) => key).filter(Boolean);
  for (const name of names) {
    if (keys.includes(name) || inputNamed(inputs, name)) continue;
    badData(
      `Data is given for '${name}', but the model's inputs are ` +
        quoteAll([...new Set(inputs.map((port) => port.name))]) +
        (keys.length > 0 ? ` and its signatures ${quoteAll(keys)}` : ''),
    );
  }
}

function commonCount(columns: Block['columns']): number {
  const [[firstPort, first], ...others] = columns;
  for (const [port, { count }] of others) {
    if (count !== first.count) {
      badData(
        `There are ${first.count} samples for the input '${firstPort.name}', but ${count} for ` +
          `'${port.name}'`,
      );
    }
  }
  return first.count;
}

/** Labels that were asked for must fit. Those merely found beside the data need not. */
async function findLabels(
  { signature, columns, count }: Block,
  asked: DataFile | number[] | undefined,
  found: { sources: Source[]; files: DataFile[] },
  { warn }: AssignContext,
): Promise<Labels | undefined> {
  const [column] = columns.values();
  const checked = (values: Labels['values']) =>
    values.length === count
      ? { values }
      : badData(`There are ${values.length} labels for ${count} samples`);
  if (Array.isArray(asked)) {
    const array = {
      type: 'float64' as const,
      shape: [asked.length],
      data: Float64Array.from(asked),
    };
    return checked(labelsInArray(array, 'the list'));
  }
  if (asked) return checked(await labelsInFile(asked, column));
  try {
    if (found.sources.length > 0) return checked(labelsInSources(found.sources));
    if (found.files.length > 0) return checked(await labelsInFile(found.files[0], column));
  } catch (error) {
    if (!isBadData(error)) throw error;
    warn({ code: 'labels-ignored', message: `The labels are not used. ${error.message}.` });
  }
  return labelsFromFolders(column, signature);
}

function randomBlocks(data: PostedData, signatures: SignatureInfo[], context: AssignContext) {
  return data.random.flatMap(({ scope, count, seed }) => {
    if (!Number.isInteger(count) || count < 0) {
      throw new BitpressError('bad-argument', `'random' must be a count of samples, not ${count}`);
    }
    checkLimit('Random data was asked for', count, 'samples', LIMITS.randomSamples);
    context.warn({
      code: 'random-data',
      message:
        'The samples are random. Ranges and errors measured on them seldom hold for real data: ' +
        'use this model to try size and speed, not accuracy.',
    });
    const key = scope[0] ?? data.options.signature;
    return (key === undefined ? signatures : [signatureNamed(signatures, key)]).map((signature) => {
      const fed = signature.inputs.filter((port) => !context.isLinked(port));
      const columns = new Map(fed.map((port) => [port, randomColumn(port, count, seed)]));
      return { signature, columns, count };
    });
  });
}

async function findSources(data: PostedData, inputs: PortInfo[], context: AssignContext) {
  // The folders above a path are not the data's own; hidden ones below it were never listed.
  const isStray = (file: PostedFile) =>
    isSystemFile(file.name.split('/').slice('path' in file ? -1 : 0));
  const files = data.files
    .filter(({ file, isChosen }) => isChosen || !isStray(file))
    .map(({ file, scope, isChosen }) => ({ ...dataFile(file, scope, context), isChosen }));
  const found = await discover(files, inputs);
  if (found.faults.length > 0 && found.sources.every(({ kind }) => kind === 'table')) {
    throw found.faults[0];
  }
  for (const { message } of found.faults) {
    context.warn({ code: 'files-passed-over', message: `Passed over: ${message}.` });
  }
  if (found.passedOver.length > 0) context.warn(passedOverWarning(found.passedOver));
  for (const { scope, array } of data.arrays) {
    const file = dataFile(
      { name: scope.join('/') || 'the array', bytes: new Uint8Array() },
      scope,
      context,
    );
    found.sources.push(arraySource({ file, key: [], kind: 'array' }, inMemory(array)));
  }
  return found;
}

export async function openBlocks(
  data: PostedData,
  signatures: SignatureInfo[],
  context: AssignContext,
): Promise<Block[]> {
  const inputs = signatures.flatMap((signature) => signature.inputs);
  checkScopes(data, signatures, inputs);
  const { sources, labelFiles } = await findSources(data, inputs, context);
  const { signature: key } = data.options;
  const chosen = key === undefined ? undefined : signatureNamed(signatures, key);
  const { labels } = data;
  const asked = !labels || Array.isArray(labels) ? labels : dataFile(labels, [], context);

  const blocks: Block[] = randomBlocks(data, signatures, context);
  for (const [signature, group] of groupBySignature(sources, signatures, context, chosen)) {
    const assigned = assignInputs(signature, group, context);
    const columns: Block['columns'] = new Map();
    for (const [port, fed] of assigned.inputs) {
      columns.set(port, bindColumn(port, await scalePixelArrays(port, fed, context), context));
    }
    if (columns.size === 0) badData('The model has no input to feed');
    const block = { signature, columns, count: commonCount(columns) };
    const found = { sources: assigned.labels, files: labelFiles };
    blocks.push({ ...block, labels: await findLabels(block, asked, found, context) });
  }
  return blocks;
}
