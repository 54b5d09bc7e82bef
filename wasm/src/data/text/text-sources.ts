// Text as samples: windows for a model that predicts tokens, and lines or records for any other.
import { shapeText } from '../../arrays.js';
import { BitpressError } from '../../errors.js';
import type { TableSummary } from '../../types/data.js';
import type { PortInfo, SignatureInfo, SubgraphInfo } from '../../types/inspection.js';
import { type AssignContext, type Assignment, onlySignature } from '../assign.js';
import { encoderOf } from '../names.js';
import { labelOf } from '../label-column.js';
import { badData, type BindContext, type DataFile, quoteAll, type Source } from '../source.js';
import { isWindow, WINDOW_TOKENS } from './decoder.js';
import { joinPair } from './pairs.js';
import { entriesOf, type Entry, type TextFile } from './text-file.js';
import {
  fixedLength,
  idsInput,
  roleOf,
  shapeFor,
  type TokenRun,
  valuesFor,
  vocabularyOf,
} from './token-inputs.js';
import {
  checkNumbering,
  checkVocabulary,
  type NamedTokenizer,
  openTokenizer,
  type TokenizerPlaces,
} from './tokenizer.js';
import { windowsOf } from './windows.js';

const DEFAULT_WINDOWS = 64;
/** Vocabularies are padded to a round size, and some keep rows for tokens yet to come. */
const LEAST_SHARE_OF_VOCABULARY = 0.9;
/** No token is longer in practice, so the rest of a line would only be cut off. */
const MOST_CHARACTERS_PER_TOKEN = 64;

export interface TextModel extends TokenizerPlaces {
  subgraph(index: number): SubgraphInfo;
  logMel: BindContext['logMel'];
}

/** The runs of token ids in one file, or in all of them. */
interface Runs {
  file: DataFile;
  count: number;
  tables: TableSummary[];
  at(index: number): { ids: number[]; segments?: number[]; origin: string };
  labels?: string[];
  close?(): void;
}

const tablesOf = (texts: TextFile[]) =>
  texts.flatMap((text) => (text.form === 'table' ? text.table.summary : []));

function windowRuns(texts: TextFile[], tokenizer: NamedTokenizer, length: number, most: number) {
  const { prefix } = tokenizer;
  const windows = windowsOf(texts, tokenizer, Math.max(length - prefix.length, 1), most)
    .map((ids) => [...prefix, ...ids].slice(0, length))
    .filter((ids) => ids.length >= Math.min(2, length));
  const [{ file }] = texts;
  const title = texts.length > 1 ? 'the text' : `'${file.name}'`;
  const at = (index: number) => ({ ids: windows[index], origin: `window ${index} of ${title}` });
  return { file, count: windows.length, tables: tablesOf(texts), at };
}

/** An entry's ids with their special tokens, cut to `length`. */
function tokensOf({ text, pair }: Entry, tokenizer: NamedTokenizer, length: number) {
  const { prefix, suffix, pairTemplate, title } = tokenizer;
  const encode = (own: string) =>
    tokenizer.encode(own.slice(0, length * MOST_CHARACTERS_PER_TOKEN));
  if (!pair) {
    const kept = encode(text).slice(0, Math.max(length - prefix.length - suffix.length, 0));
    return { ids: [...prefix, ...kept, ...suffix] };
  }
  if (!pairTemplate) {
    badData(
      `The samples are pairs of texts, and the ${title} does not say how to join them. Give the ` +
        "model's tokenizer.json with --tokenizer (tokenizer)",
    );
  }
  return joinPair(pairTemplate, encode(text), encode(pair), length);
}

/** Reads on from the last entry, as samples are mostly asked for in order. */
function entryRuns(
  source: TextFile,
  tokenizer: NamedTokenizer,
  length: number,
  { warn }: AssignContext,
): Runs {
  const labels: string[] = [];
  const unread = new Set<string>();
  let count = 0;
  for (const entry of entriesOf(source)) {
    if (entry.label !== undefined) labels.push(String(entry.label ?? ''));
    for (const field of entry.unread ?? []) unread.add(field);
    count++;
  }
  if (unread.size > 0) {
    warn({
      code: 'text-left-out',
      message:
        `The text in ${quoteAll([...unread])} of '${source.file.name}' is not read. Name the ` +
        'text, or the two texts of a pair, with --columns (columns).',
    });
  }
  let entries: ReturnType<typeof entriesOf> | undefined;
  let last: ReturnType<Runs['at']> & { index: number } = { index: -1, ids: [], origin: '' };
  const close = () => void (entries = void entries?.return());

  function at(index: number) {
    if (index === last.index) return last;
    if (index < last.index) close();
    let next = entries ? last.index + 1 : 0;
    entries ??= entriesOf(source);
    for (; next < index; next++) entries.next();
    const entry =
      entries.next().value ?? badData(`'${source.file.name}' changed while it was being read`);
    const origin = `${entry.place} of '${source.file.name}'`;
    return (last = { index, origin, ...tokensOf(entry, tokenizer, length) });
  }
  return {
    file: source.file,
    count,
    tables: tablesOf([source]),
    at,
    labels: labels.length === count ? labels : undefined,
    close,
  };
}

function signatureFor(
  { file }: TextFile,
  signatures: SignatureInfo[],
  { ports }: TextModel,
  chosen?: SignatureInfo,
) {
  const title = `'${file.name}'`;
  const named = signatures.find(({ key }) => file.scope.includes(key)) ?? chosen;
  if (!named && ports.languageObstacle) {
    throw new BitpressError(
      'unsupported',
      `${title} is text, which this model cannot be run on. ${ports.languageObstacle}`,
    );
  }
  const takesText = (signature: SignatureInfo) => idsInput(signature) !== undefined;
  return named ?? signatures.find(isWindow) ?? onlySignature(signatures, takesText, title);
}

function checkInputs(signature: SignatureInfo, fed: PortInfo[], { name }: DataFile) {
  const others = fed.filter((port) => !roleOf(port, signature)).map((port) => port.name);
  if (idsInput(signature) && others.length === 0) return;
  badData(
    `'${name}' is text, which gives token ids, masks, positions and segment ids. The model ` +
      (others.length > 0 ? `needs ${quoteAll(others)}` : 'has no input for token ids') +
      ', so give its inputs as arrays',
  );
}

export async function textSources(
  texts: TextFile[],
  signatures: SignatureInfo[],
  model: TextModel,
  context: AssignContext,
  chosen?: SignatureInfo,
): Promise<[SignatureInfo, Assignment]> {
  const encoder = context.checkpoint && encoderOf(model.ports);
  const signature = signatureFor(texts[0], signatures, model, chosen ?? encoder);
  const fed = signature.inputs.filter((port) => !context.isLinked(port));
  checkInputs(signature, fed, texts[0].file);
  const tokenizer = await openTokenizer(model, `'${texts[0].file.name}'`);
  const input = idsInput(signature) as PortInfo;
  const vocabulary = isWindow(signature)
    ? model.ports.language?.vocabulary
    : vocabularyOf(model.subgraph(signature.subgraph), input);
  checkNumbering(model, tokenizer, vocabulary);
  const assumed = texts.find((text) => text.form === 'table' && text.table.isAssumed);
  for (const table of tablesOf(assumed ? [assumed] : [])) {
    const labels = table.labelColumn ? `, and the labels in '${table.labelColumn}'` : '';
    const header = table.headerLine
      ? ` Line ${table.headerLine} is its header.`
      : ' It has no header.';
    const message =
      `The text of '${table.file}' is taken to be in ${quoteAll(table.columns)}${labels}.` +
      `${header} If that is wrong, give --columns (columns).`;
    context.warn({ code: 'text-columns-assumed', message });
  }
  if (vocabulary && tokenizer.size < LEAST_SHARE_OF_VOCABULARY * vocabulary) {
    context.warn({
      code: 'tokenizer-mismatch',
      message:
        `The ${tokenizer.title} has ${tokenizer.size} tokens, and the model's vocabulary ` +
        `${vocabulary}. If it is another model's, the result is fitted to nonsense.`,
    });
  }

  const scoresTokens = ({ shape }: PortInfo) => shape.at(-1) === (vocabulary ?? tokenizer.size);
  const isCausal =
    isWindow(signature) || (signature.outputs.some(scoresTokens) && !tokenizer.isForEncoders);
  const fixed = fixedLength(input);
  const longest = isWindow(signature) ? input.shape[1] : (fixed ?? WINDOW_TOKENS);
  const allRuns: Runs[] = isCausal
    ? [windowRuns(texts, tokenizer, longest, context.maxSamples ?? DEFAULT_WINDOWS)]
    : texts.map((text) => entryRuns(text, tokenizer, longest, context));

  const sourceOf = (runs: Runs): Source => ({
    file: runs.file,
    key: [],
    kind: 'text',
    tables: runs.tables,
    bind(port) {
      const role = roleOf(port, signature) ?? 'ids';
      if (!shapeFor(port, role, longest)) {
        badData(`The input '${port.name}' takes ${shapeText(port.shape)}, not ${longest} tokens`);
      }
      return {
        count: runs.count,
        origin: (index) => runs.at(index).origin,
        close: runs.close,
        read(index) {
          const { ids, segments } = runs.at(index);
          checkVocabulary(ids, tokenizer, vocabulary);
          const { padId } = tokenizer;
          const run: TokenRun = { ids, segments, length: fixed ?? ids.length, padId, isCausal };
          return valuesFor(port, role, run);
        },
      };
    },
  });
  const sources = allRuns.map(sourceOf);
  const labels = allRuns.every((runs) => runs.labels)
    ? sources.map((source, at) => ({
        ...source,
        labels: () => allRuns[at].labels?.map(labelOf) ?? [],
      }))
    : [];
  return [signature, { inputs: new Map(fed.map((port) => [port, sources])), labels }];
}
