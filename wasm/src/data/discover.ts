// Turns files, folders and ZIPs into Sources, and passes over what only lies beside the data.
import { elementCount } from '../arrays.js';
import type { Warning } from '../types/common.js';
import type { DataOptions } from '../types/data.js';
import type { PortInfo } from '../types/inspection.js';
import { audioSource } from './audio.js';
import { csvSources } from './csv.js';
import { type Form, formByContent, formByName, promisesArrays } from './forms.js';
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
import { listZip, type ZipTotals } from './zip.js';

const SYSTEM_FILE = /^(\.(?!\.?$).*|__MACOSX|thumbs\.db|desktop\.ini|~\$.*)$/i;

export const isSystemFile = (path: string[]) => path.some((part) => SYSTEM_FILE.test(part));

const nameOf = (file: DataFile) => file.path.at(-1) ?? '';

/** Undefined for a file that is not data. `isChosen`: the user named this very file. */
export function formOf(file: DataFile, isChosen: boolean): Form | undefined {
  const named = formByName(nameOf(file));
  if (named || !(isChosen || promisesArrays(file.name))) return named;
  const start = withReader(file, (reader) =>
    String.fromCharCode(...readRange(reader, 0, Math.min(reader.size, 16), file.name)),
  );
  if (start === '') badData(`'${file.name}' is empty`);
  const found = formByContent(start);
  if (found || /\.txt$/i.test(nameOf(file))) return found ?? 'csv';
  if (start.startsWith('version https://')) {
    badData(`'${file.name}' is a Git LFS pointer. Fetch the file with 'git lfs pull'.`);
  }
  return badData(
    promisesArrays(file.name)
      ? `'${file.name}' is not what its extension says: it does not begin like an .npy or a ZIP`
      : `'${file.name}' is none of .npy, .npz, .bin, CSV, JSON, PNG, JPEG, WebP, BMP, GIF, TIFF, WAV and ZIP`,
  );
}

export interface Discovery {
  sources: Source[];
  /** Such as labels.csv. They are read once the samples are known. */
  labelFiles: DataFile[];
  /** CSV and JSON files that could not be read. They matter only if there is nothing else. */
  faults: Error[];
  passedOver: string[];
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
  { columns, labelColumn }: Pick<DataOptions, 'columns' | 'labelColumn'>,
): Promise<Discovery> {
  const found: Discovery = { sources: [], labelFiles: [], faults: [], passedOver: [] };
  const totals: ZipTotals = { bytes: 0, entries: 0 };
  const add = (sources: Source[]) => sources.forEach((source) => found.sources.push(source));

  async function readTable(file: DataFile, form: Form) {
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
    const form = formOf(file, isChosen);
    const stem = withoutExtension(nameOf(file));
    const isLabelText = /\.txt$/i.test(file.name) && isLabelName(stem) && !isChosen;
    if (isLabelText) found.labelFiles.push(file);
    else if (form === undefined) found.passedOver.push(file.name);
    else if (form === 'zip') await visitZip(file, depth);
    else if (form === 'image') add([imageSource(file)]);
    else if (form === 'wav') add([await audioSource(file)]);
    else if (form === 'pickle') refusePickle(file.name);
    else if (isLabelName(stem) && !isChosen && !inputNamed(inputs, stem))
      found.labelFiles.push(file);
    else if (form === 'npy') add([npySource(file)]);
    else if (form === 'raw') add([rawSource(file)]);
    else {
      await readTable(file, form).then(add, (error) => {
        if (isChosen || !isBadData(error)) throw error;
        found.faults.push(error);
      });
    }
  }

  const chosen = new Set<DataFile>(files.filter(({ isChosen }) => isChosen));
  for (const file of inNaturalOrder(files)) await visit(file, chosen.has(file), 0);
  return found;
}

export const passedOverWarning = (names: string[]): Warning => ({
  code: 'files-passed-over',
  message: `These files are not data that Bitpress reads, and were passed over: ${quoteAll(names, 3)}.`,
});
