// From the caller's files to one block of samples for each signature.
import { BitpressError } from '../errors.js';
import type { PostedFile } from '../engine/protocol.js';
import type { TableSummary } from '../types/data.js';
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import { arraySource, inMemory } from './array-source.js';
import {
  type AssignContext,
  assignInputs,
  type Assignment,
  groupBy,
  groupBySignature,
  signatureNamed,
} from './assign.js';
import { classListsOf } from './checkpoint/pictures.js';
import { classListsIn, type Labels, linesOf, scoreCount } from './classes.js';
import { bindColumn, type Column } from './column.js';
import { discover, isSystemFile, passedOverWarning, type TextRules } from './discover.js';
import { randomColumn } from './generated.js';
import { findLabels } from './labels.js';
import { checkLimit, LIMITS } from './limits.js';
import { encoderOf, inputNamed } from './names.js';
import { scalePixelArrays } from './pixel-arrays.js';
import type { PostedData } from './protocol.js';
import { badData, type DataFile, postedDataFile, quoteAll } from './source.js';
import { isWindow } from './text/decoder.js';
import { type TextModel, textSources } from './text/text-sources.js';
import { idsInput } from './text/token-inputs.js';
import { hasTokenizer } from './text/tokenizer.js';

export interface Block {
  signature: SignatureInfo;
  /** A linked state input may have none. */
  columns: Map<PortInfo, Column>;
  count: number;
  labels?: Labels;
  tables?: TableSummary[];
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

/** One summary a file, although a table may feed several inputs. */
function tablesIn({ inputs }: Assignment): TableSummary[] {
  const parts = [...inputs.values()].flat().flatMap(({ tables = [] }) => tables);
  return [...groupBy(parts, ({ file }) => file).values()].map((own) => ({
    ...own[0],
    columns: [...new Set(own.flatMap(({ columns }) => columns))],
  }));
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
    const own = signatures.filter((signature) => !isWindow(signature));
    return (key === undefined ? own : [signatureNamed(signatures, key)]).map((signature) => {
      const fed = signature.inputs.filter((port) => !context.isLinked(port));
      const columns = new Map(fed.map((port) => [port, randomColumn(port, count, seed)]));
      return { signature, columns, count };
    });
  });
}

async function findSources(
  data: PostedData,
  inputs: PortInfo[],
  text: TextRules,
  context: AssignContext,
) {
  // The folders above a path are not the data's own; hidden ones below it were never listed.
  const isStray = (file: PostedFile) =>
    isSystemFile(file.name.split('/').slice('path' in file ? -1 : 0));
  const files = data.files
    .filter(({ file, isChosen }) => isChosen || !isStray(file))
    .map(({ file, scope, isChosen }) => ({
      ...postedDataFile(file, scope, context.host),
      isChosen,
    }));
  const found = await discover(files, inputs, text, data.options);
  const areTables = found.texts.length === 0 && found.sources.every(({ kind }) => kind === 'table');
  if (found.faults.length > 0 && areTables) {
    throw found.faults[0];
  }
  for (const { message } of found.faults) {
    context.warn({ code: 'files-passed-over', message: `Passed over: ${message}.` });
  }
  if (data.brokenLinks.length > 0) {
    const message = `These links lead to no file, and were passed over: ${quoteAll(data.brokenLinks, 3)}.`;
    context.warn({ code: 'files-passed-over', message });
  }
  if (found.passedOver.length > 0) context.warn(passedOverWarning(found.passedOver));
  for (const { scope, array } of data.arrays) {
    const file = postedDataFile(
      { name: scope.join('/') || 'the array', bytes: new Uint8Array() },
      scope,
      context.host,
    );
    found.sources.push(arraySource({ file, key: [], kind: 'array' }, inMemory(array)));
  }
  return found;
}

async function classLists(
  { classes }: PostedData,
  model: DataFile,
  { host, checkpoint }: AssignContext,
) {
  if (!classes) return [...classListsOf(checkpoint), ...(await classListsIn(model))];
  return [Array.isArray(classes) ? classes : linesOf(postedDataFile(classes, [], host))];
}

export async function openBlocks(
  data: PostedData,
  model: TextModel,
  signatures: SignatureInfo[],
  context: AssignContext,
): Promise<Block[]> {
  const inputs = signatures.flatMap((signature) => signature.inputs);
  checkScopes(data, signatures, inputs);
  const text = {
    takesTokens: signatures.some(idsInput) || model.ports.languageObstacle !== undefined,
    hasTokenizer: hasTokenizer(model),
  };
  const { sources, texts, labelFiles } = await findSources(data, inputs, text, context);
  const { signature: key } = data.options;
  const chosen = key === undefined ? undefined : signatureNamed(signatures, key);
  const { labels: given } = data;
  const asked = !given || Array.isArray(given) ? given : postedDataFile(given, [], context.host);

  const blocks: Block[] = randomBlocks(data, signatures, context);
  const assignments = [
    ...groupBySignature(sources, signatures, context, { chosen, encoder: encoderOf(model.ports) }),
  ].map(([signature, group]): [SignatureInfo, Assignment] => [
    signature,
    assignInputs(signature, group, context),
  ]);
  for (const group of groupBy(texts, ({ file }) => file.scope.join()).values()) {
    assignments.push(await textSources(group, signatures, model, context, chosen));
  }
  for (const [signature, assigned] of assignments) {
    const columns: Block['columns'] = new Map();
    for (const [port, fed] of assigned.inputs) {
      columns.set(port, bindColumn(port, await scalePixelArrays(port, fed, context), context));
    }
    if (columns.size === 0) badData('The model has no input to feed');
    const block = { signature, columns, count: commonCount(columns) };
    const { firstLabel, labelColumn } = data.options;
    const found = {
      sources: assigned.labels,
      files: labelFiles,
      isAsked: labelColumn !== undefined,
    };
    const rules = {
      scores: scoreCount(signature),
      lists: await classLists(data, model.model, context),
      isGiven: data.classes !== undefined,
      firstLabel,
      warn: context.warn,
    };
    const labels =
      data.ignoresLabels || isWindow(signature)
        ? undefined
        : await findLabels(block, asked, found, rules);
    blocks.push({ ...block, labels, tables: tablesIn(assigned) });
  }
  return blocks;
}
