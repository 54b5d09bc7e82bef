import { expose } from 'comlink';
import { unzipSync } from 'fflate';
import { isModelName } from './file-kinds';
import { withoutExtension } from './file-names';
import { formatBytes } from './format';
import { sum } from './numbers';

const MOST_BYTES = 2 ** 30;

function entriesOf(bytes: Uint8Array) {
  const entries: { name: string; originalSize: number }[] = [];
  try {
    unzipSync(bytes, { filter: (entry) => entries.push(entry) < 0 });
  } catch {
    // As samples it goes to the module, which says what is wrong with it.
  }
  return entries;
}

/** The folder that a ZIP with a model in it stands for. Any other ZIP stays as it is. */
async function asFolder(zip: File): Promise<File[]> {
  if (zip.size > MOST_BYTES) return [zip];
  const bytes = new Uint8Array(await zip.arrayBuffer());
  const entries = entriesOf(bytes);
  if (!entries.some(({ name }) => isModelName(name))) return [zip];
  if (sum(entries.map(({ originalSize }) => originalSize)) > MOST_BYTES)
    throw new Error(`'${zip.name}' holds over ${formatBytes(MOST_BYTES)}. Unpack it first.`);
  const files = Object.entries(
    unzipSync(bytes, { filter: ({ name }) => !/\/$|^__MACOSX\//.test(name) }),
  );
  const tops = new Set(files.map(([name]) => name.slice(0, name.indexOf('/') + 1)));
  const folder = tops.size === 1 && !tops.has('') ? '' : `${withoutExtension(zip.name)}/`;
  return files.map(([name, contents]) => new File([contents as BlobPart], folder + name));
}

export type AsFolder = typeof asFolder;

expose(asFolder);
