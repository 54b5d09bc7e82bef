// Turns files, folders and ZIPs into Sources, and passes over what only lies beside the data.
import { elementCount } from '../arrays.js';
import type { Warning } from '../types/common.js';
import type { PortInfo } from '../types/inspection.js';
import { audioSource } from './audio.js';
import { csvSources } from './csv.js';
import {
  foreignByName,
  type Form,
  formByContent,
  formByName,
  isTextName,
  promisesArrays,
  refuseForeign,
} from './forms.js';
import { imageSource } from './image.js';
import { jsonSources } from './json.js';
import { checkLimit, LIMITS } from './limits.js';
import { inputNamed, isLabelName, withoutExtension } from './names.js';
import { npySource, rawSource, refusePickle } from './npy.js';
import {
  badData,
  type DataFile,
  isBadData,
  quoteAll,
  readRange,
  type Source,
  withReader,
} from './source.js';
import { type TextFile, textForm } from './text/text-file.js';
import { openTextTable, type TextColumns } from './text/text-table.js';
import { listZip, type ZipTotals } from './zip.js';

const SYSTEM_FILE = /^(\.(?!\.?$).*|__MACOSX|thumbs\.db|desktop\.ini|~\$.*)$/i;

export const isSystemFile = (path: string[]) => path.some((part) => SYSTEM_FILE.test(part));

const nameOf = (file: DataFile) => file.path.at(-1) ?? '';

/** A file's first bytes, read as Latin-1. */
const startOf = (file: DataFile) =>
  withReader(file, (reader) =>
    String.fromCharCode(...readRange(reader, 0, Math.min(reader.size, 16), file.name)),
  );

/** Undefined for a file that is not data. `isChosen`: the user named this very file. */
export function formOf(file: DataFile, isChosen: boolean): Form | undefined {
  const named = formByName(nameOf(file));
  if (named || !(isChosen || promisesArrays(file.name))) return named;
  const start = startOf(file);
  if (start === '') badData(`'${file.name}' is empty`);
  refuseForeign(file.name, start);
  const found = formByContent(start);
  // A spreadsheet is a ZIP, but holds no samples of its own.
  const foreign = !found || found === 'zip' ? foreignByName(file.name) : undefined;
  if (foreign) badData(foreign);
  if (found || /\.txt$/i.test(nameOf(file))) return found ?? 'csv';
  if (start.startsWith('version https://')) {
    badData(`'${file.name}' is a Git LFS pointer. Fetch the file with 'git lfs pull'.`);
  }
  return badData(
    promisesArrays(file.name)
      ? `'${file.name}' is not what its extension says: it does not begin like an .npy or a ZIP`
      : `'${file.name}' is none of .npy, .npz, .bin, CSV, JSON, text, PNG, JPEG, WebP, AVIF, BMP, GIF, TIFF, WAV and ZIP`,
  );
}

export interface Discovery {
  sources: Source[];
  texts: TextFile[];
  /** Such as labels.csv. They are read once the samples are known. */
  labelFiles: DataFile[];
  /** CSV and JSON files that could not be read. They matter only if there is nothing else. */
  faults: Error[];
  passedOver: string[];
}

export interface TextRules {
  /** The model has an input for token ids. */
  takesTokens: boolean;
  hasTokenizer: boolean;
}

/** What comes with a data set or a tokenizer, and is none of its text. */
const NOTES = /^(readme|licen[cs]e|notice|vocab|merges|tokenizer|.*(label|class)(es|s)?)$/i;

/** The form of a file that holds text for a tokenizer, and nothing else. */
function textFormOf(file: DataFile, isChosen: boolean, inputs: PortInfo[], columns?: string[]) {
  const name = nameOf(file);
  const named = formByName(name);
  const isJson = named === 'json' || named === 'jsonl';
  const isPromised = isTextName(name) || named === 'jsonl';
  // WikiText comes as wiki.test.raw.
  const mayBeText = isChosen && !promisesArrays(name) && (!named || named === 'raw');
  if (!(isPromised || isJson || named === 'csv' || mayBeText)) return undefined;
  if (!isChosen && NOTES.test(withoutExtension(name))) return undefined;
  try {
    refuseForeign(file.name, startOf(file));
    const namesInput = (key: string) => inputNamed(inputs, key) !== undefined;
    return textForm(file, isJson || named === 'csv' ? named : undefined, namesInput, columns);
  } catch (error) {
    if (!isBadData(error)) throw error;
    // Reading it will say what is wrong, if it is needed at all.
    if (!isPromised) return undefined;
    return isJson ? 'records' : 'prose';
  }
}

/** Notes lie beside arrays, and settings beside text. */
function keepTextOrNumbers(found: Discovery, { hasTokenizer }: TextRules) {
  const isUnnamed = ({ file }: { file: DataFile }) => file.scope.length === 0;
  // A table beside other text files more likely describes them than holds more text.
  if (found.texts.some(({ form }) => form !== 'table')) {
    const isIndex = (text: TextFile) => text.form === 'table' && text.table.isAssumed;
    found.passedOver.push(...found.texts.filter(isIndex).map(({ file }) => file.name));
    found.texts = found.texts.filter((text) => !isIndex(text));
  }
  const [texts, sources] = [found.texts.filter(isUnnamed), found.sources.filter(isUnnamed)];
  if (texts.length === 0 || sources.length === 0) return;
  const keepsText = hasTokenizer && sources.every(({ kind }) => kind === 'table');
  found.passedOver.push(...new Set((keepsText ? sources : texts).map(({ file }) => file.name)));
  if (keepsText) found.sources = found.sources.filter((source) => !isUnnamed(source));
  else found.texts = found.texts.filter((text) => !isUnnamed(text));
}

let collator: Intl.Collator | undefined;

/** "2.png" comes before "10.png", whatever order the files were listed in. */
const inNaturalOrder = (files: DataFile[]) =>
  files.toSorted((a, b) =>
    (collator ??= new Intl.Collator('en', { numeric: true })).compare(a.name, b.name),
  );

/** `inputs` are those of all signatures. */
export async function discover(
  files: (DataFile & { isChosen: boolean })[],
  inputs: PortInfo[],
  rules: TextRules,
  { columns, labelColumn }: TextColumns,
): Promise<Discovery> {
  const found: Discovery = { sources: [], texts: [], labelFiles: [], faults: [], passedOver: [] };
  const totals: ZipTotals = { bytes: 0, entries: 0 };
  const add = (sources: Source[]) => sources.forEach((source) => found.sources.push(source));

  async function readTable(file: DataFile, form: Form) {
    refuseForeign(file.name, startOf(file));
    if (form !== 'csv') return jsonSources(file, form === 'jsonl');
    const isAlone = inputs.length === 1;
    return csvSources(file, {
      columns,
      labelColumn,
      inputOf: (heading) => (isAlone ? undefined : inputNamed(inputs, heading)?.name),
      valuesNeeded: isAlone ? elementCount(inputs[0].shape) : undefined,
    });
  }

  async function visitZip(zip: DataFile, depth: number) {
    checkLimit(`'${zip.name}' nests`, depth + 1, 'ZIPs', LIMITS.zipNesting);
    const inside = (file: DataFile) => file.path.slice(zip.path.length);
    const members = (await listZip(zip, totals)).filter((file) => !isSystemFile(inside(file)));
    if (members.some((file) => nameOf(file) === 'data.pkl')) refusePickle(zip.name);
    const isNpz =
      !/\.zip$/i.test(nameOf(zip)) && members.every((file) => nameOf(file).endsWith('.npy'));
    for (const file of inNaturalOrder(members)) {
      const key = inside(file).with(-1, nameOf(file).slice(0, -'.npy'.length));
      if (isNpz) add([npySource(file, { file: zip, key })]);
      else await visit(file, false, depth + 1);
    }
  }

  async function visit(file: DataFile, isChosen: boolean, depth: number) {
    if (isChosen && startOf(file) === '') badData(`'${file.name}' is empty`);
    const noteFault = (error: unknown) => {
      if (isChosen || !isBadData(error)) throw error;
      found.faults.push(error);
    };
    const text = rules.takesTokens ? textFormOf(file, isChosen, inputs, columns) : undefined;
    if (text === 'table') {
      return openTextTable(file, { columns, labelColumn }).then(
        (table) => void found.texts.push({ file, form: text, table }),
        noteFault,
      );
    }
    if (text) return void found.texts.push({ file, form: text, columns, labelColumn });
    const form = formOf(file, isChosen);
    const stem = withoutExtension(nameOf(file));
    const isLabelText = /\.txt$/i.test(file.name) && isLabelName(stem) && !isChosen;
    if (isLabelText) found.labelFiles.push(file);
    else if (form === undefined) found.passedOver.push(file.name);
    else if (form === 'zip') await visitZip(file, depth);
    else if (form === 'image') add([imageSource(file)]);
    else if (form === 'wav') add([audioSource(file)]);
    else if (form === 'pickle') refusePickle(file.name);
    else if (isLabelName(stem) && !isChosen && !inputNamed(inputs, stem))
      found.labelFiles.push(file);
    else if (form === 'npy') add([npySource(file)]);
    else if (form === 'raw') add([rawSource(file)]);
    else {
      await readTable(file, form).then(add, (error) => {
        if (
          isChosen &&
          isBadData(error) &&
          /no (rows|lists) of numbers|not a number|no features/.test(error.message) &&
          !rules.takesTokens &&
          textFormOf(file, true, inputs)
        ) {
          badData(
            `${error.message.replace(/\.$/, '')}. If it is text, the model has no input for token ids`,
          );
        }
        noteFault(error);
      });
    }
  }

  const chosen = new Set<DataFile>(files.filter(({ isChosen }) => isChosen));
  for (const file of inNaturalOrder(files)) await visit(file, chosen.has(file), 0);
  keepTextOrNumbers(found, rules);
  return found;
}

export function passedOverWarning(names: string[]): Warning {
  const foreign = names.map(foreignByName).find(Boolean);
  return {
    code: 'files-passed-over',
    message:
      `These files are not data that Bitpress reads, and were passed over: ${quoteAll(names, 3)}.` +
      (foreign ? ` ${foreign}.` : ''),
  };
}
