// A folder of the core includes only folders that come before it in the manual's table.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, TaskError } from './process.mjs';

/** @param {string} path */
const read = (path) => readFileSync(join(root, path), 'utf8');

function foldersInOrder() {
  const table = read('docs/architecture.md').split('| Folder |')[1]?.split('\n\n')[0] ?? '';
  const cells = table.split('\n').map((row) => row.split('|')[1] ?? '');
  return cells.flatMap((cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, name]) => `core/${name}/`));
}

/** @param {string[]} files */
export function checkIncludeOrder(files) {
  const folders = foldersInOrder();
  /** @param {string} path */
  const placeOf = (path) => folders.findIndex((folder) => path.startsWith(folder));
  const faults = files
    .filter((file) => file.startsWith('core/'))
    .flatMap((file) => {
      if (placeOf(file) < 0) return `${file} is in no folder of the table`;
      return [...read(file).matchAll(/^#include "(core\/.*)"/gm)].flatMap(([, included = '']) =>
        placeOf(included) > placeOf(file) ? `${file} includes ${included}` : [],
      );
    });
  if (faults.length > 0) {
    throw new TaskError(`Against the order in docs/architecture.md:\n${faults.join('\n')}`);
  }
}
