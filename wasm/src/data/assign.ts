// Decides which signature and input each Source feeds. What is ambiguous is refused.
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import { CHECKPOINT_ADVICE, rateInput, withRate } from './audio.js';
import { bindColumn } from './column.js';
import { inputNamed, inputOf, isLabelName, namesOf } from './names.js';
import { badData, type BindContext, isBadData, quoteAll, type Source, titleOf } from './source.js';
import { isWindow } from './text/decoder.js';
import { idsInput } from './text/token-inputs.js';

export interface Assignment {
  inputs: Map<PortInfo, Source[]>;
  labels: Source[];
}

export interface AssignContext extends BindContext {
  /** A state input that is fed from an output, and so needs no data. */
  isLinked(port: PortInfo): boolean;
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function signatureNamed(signatures: SignatureInfo[], key: string): SignatureInfo {
  const keys = signatures.map((signature) => signature.key).filter(Boolean);
  return (
    signatures.find((signature) => signature.key === key) ??
    badData(`The model has no signature '${key}'; it has ${quoteAll(keys) || 'none'}`)
  );
}

/** The one signature that `suits`, for data that names none. */
export function onlySignature(
  signatures: SignatureInfo[],
  suits: (signature: SignatureInfo) => boolean,
  title: string,
): SignatureInfo {
  const candidates = signatures.length === 1 ? signatures : signatures.filter(suits);
  if (candidates.length === 1) return candidates[0];
  const keys = signatures.map(({ key }) => key);
  return badData(
    `The model has the signatures ${quoteAll(keys)}, and ${title} does not say which it is for. ` +
      `Give each signature's data under its key, as in ${keys[0]}=FILE.`,
  );
}

export function groupBySignature(
  sources: Source[],
  signatures: SignatureInfo[],
  context: AssignContext,
  { chosen, encoder }: { chosen?: SignatureInfo; encoder?: SignatureInfo },
): Map<SignatureInfo, Source[]> {
  const byKey = new Map(signatures.map((signature) => [signature.key, signature]));
  const named = (source: Source) => {
    const key = namesOf(source).findLast((name) => name !== '' && byKey.has(name));
    return key === undefined ? chosen : byKey.get(key);
  };
  const unnamed = sources.filter((source) => !named(source));
  // A file of several arrays speaks for itself; single arrays can only do so together.
  const unitOf = (source: Source) => (source.key.length > 0 ? source.file : undefined);
  const inferred = new Map(
    [...groupBy(unnamed, unitOf)].map(([unit, members]) => {
      const covers = ({ inputs }: SignatureInfo) => {
        const fed = new Set(members.map((source) => inputOf(source, inputs)));
        return inputs.every((port) => fed.has(port) || context.isLinked(port));
      };
      if (encoder && !signatures.some(covers)) {
        if (context.checkpoint) return [unit, encoder];
        const sound = members.find(({ kind }) => kind === 'audio');
        if (sound)
          badData(`${titleOf(sound)} is a recording for an encoder-decoder. ${CHECKPOINT_ADVICE}`);
      }
      // Token ids are a decoder's windows, unless more of a signature's inputs come with them.
      const own = signatures.filter((signature) => !isWindow(signature));
      const namesOnlyIds = (source: Source) =>
        own.every((signature) =>
          [undefined, idsInput(signature)].includes(inputOf(source, signature.inputs)),
        );
      const window = members.every(namesOnlyIds) ? signatures.find(isWindow) : undefined;
      return [unit, window ?? onlySignature(own, covers, `'${members[0].file.name}'`)];
    }),
  );
  return groupBy(
    sources,
    (source) => (named(source) ?? inferred.get(unitOf(source))) as SignatureInfo,
  );
}

/** Why the sources do not fit the input, if they do not. */
function misfit(port: PortInfo, sources: Source[], context: BindContext) {
  try {
    bindColumn(port, sources, { ...context, warn() {} });
    return undefined;
  } catch (error) {
    if (isBadData(error)) return error;
    throw error;
  }
}

/** Of the arrays in one file, none named after the input, those that are meant for it. */
function chooseByShape(port: PortInfo, sources: Source[], context: BindContext): Source[] {
  const byKey = groupBy(sources, ({ key }) => key.join('/'));
  if (byKey.size === 1) return sources;
  const fitting = [...byKey].filter(([, group]) => !misfit(port, group, context));
  if (fitting.length === 0) return [...byKey.values()][0];
  const areNumbered = new Set(fitting.map(([key]) => key.replace(/\d+$/, ''))).size === 1;
  if (areNumbered) return fitting.flatMap(([, group]) => group);
  return badData(
    `In '${sources[0].file.name}', ${quoteAll(fitting.map(([key]) => key))} all fit the input ` +
      `'${port.name}'. Keep one of them, or name it after the input.`,
  );
}

/** Annotations and settings often lie beside images and arrays. */
function withoutStrayTables(port: PortInfo, sources: Source[], context: BindContext): Source[] {
  if (sources.every(({ kind }) => kind === 'table')) return sources;
  return sources.filter((source) => {
    const fault = source.kind === 'table' && misfit(port, [source], context);
    if (fault)
      context.warn({ code: 'files-passed-over', message: `Passed over: ${fault.message}.` });
    return !fault;
  });
}

function forOnlyInput(port: PortInfo, sources: Source[], context: BindContext): Source[] {
  const isNamed = (source: Source) =>
    inputNamed([port], source.key.join('/')) ?? inputNamed([port], source.key.at(-1) ?? '');
  const kept = [
    ...groupBy(withoutStrayTables(port, sources, context), ({ file }) => file).values(),
  ];
  return kept.flatMap((inFile) =>
    inFile.some(isNamed) ? inFile.filter(isNamed) : chooseByShape(port, inFile, context),
  );
}

/** Gives the input `rate` the sample rate of each window of sound. */
function fillRate(
  byInput: Map<PortInfo | undefined, Source[]>,
  rate: PortInfo,
  context: BindContext,
) {
  const [waveform, sources] =
    [...byInput].find(([port, own]) => port && own.some(({ kind }) => kind === 'audio')) ?? [];
  if (!waveform || !sources) return;
  const kept = withoutStrayTables(waveform, sources, context);
  if (kept.some(({ kind }) => kind !== 'audio')) return;
  const pairs = kept.map((source) => withRate(source, waveform));
  byInput.set(
    waveform,
    pairs.map((pair) => pair.windows),
  );
  byInput.set(
    rate,
    pairs.map((pair) => pair.rate),
  );
}

export function assignInputs(
  { inputs }: SignatureInfo,
  sources: Source[],
  context: AssignContext,
): Assignment {
  const isLabel = (source: Source) => {
    const name = source.key.at(-1) ?? '';
    if (source.labels) return true;
    return isLabelName(name) && !inputs.some((port) => port.name === name);
  };
  const labels = sources.filter(isLabel);
  const samples = sources.filter((source) => !isLabel(source));
  const needed = inputs.filter((port) => !context.isLinked(port));
  if (inputs.length === 1) {
    return { inputs: new Map([[inputs[0], forOnlyInput(inputs[0], samples, context)]]), labels };
  }

  const rate = samples.some(({ kind }) => kind === 'audio') ? rateInput(needed) : undefined;
  const fed = needed.filter((port) => port !== rate);
  const fallback = fed.length === 1 ? fed[0] : undefined;
  const byInput = groupBy(samples, (source) => inputOf(source, inputs) ?? fallback);
  if (rate && !byInput.has(rate)) fillRate(byInput, rate, context);
  const unmatched = (byInput.get(undefined) ?? []).map(titleOf);
  const missing = needed.filter((port) => !byInput.has(port)).map(({ name }) => name);
  if (missing.length > 0) {
    const others =
      unmatched.length > 0 ? `; ${unmatched.slice(0, 4).join(', ')} names no input` : '';
    badData(
      `There is no data for the input ${quoteAll(missing)}${others}. Name each array, file or ` +
        `folder after its input: ${quoteAll(inputs.map(({ name }) => name))}.`,
    );
  }
  if (unmatched.length > 0) {
    context.warn({
      code: 'files-passed-over',
      message: `Passed over, as they name no input: ${unmatched.slice(0, 3).join(', ')}.`,
    });
  }
  byInput.delete(undefined);
  return { inputs: byInput as Assignment['inputs'], labels };
}
