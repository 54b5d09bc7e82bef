// Two C++ types of one name link without complaint, and then share one destructor.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, TaskError } from './process.mjs';

/**
 * Relies on clang-format's layout: namespaces and the types in them start a line.
 * @param {string} file
 * @returns {string[]} the qualified names of the types that other files can clash with
 */
function linkedTypes(file) {
  /** @type {string[]} */
  const namespaces = [];
  const names = [];
  for (const line of readFileSync(join(root, file), 'utf8').split('\n')) {
    const opened = /^namespace ([\w:]*) ?\{$/.exec(line);
    const defined = /^(?:struct|class|enum class) (\w+)(?: final)?(?: : [^;]*)? \{/.exec(line);
    if (opened) namespaces.push(opened[1]);
    else if (line.startsWith('}  // namespace')) namespaces.pop();
    else if (defined && !namespaces.includes(''))
      names.push([...namespaces, defined[1]].join('::'));
  }
  return names;
}

/** @param {string[]} files */
export function checkTypeNames(files) {
  const homes = new Map();
  const clashes = [];
  for (const file of files) {
    for (const name of linkedTypes(file)) {
      if (homes.has(name)) clashes.push(`${name} is defined in ${homes.get(name)} and in ${file}`);
      homes.set(name, file);
    }
  }
  if (clashes.length > 0) throw new TaskError(clashes.join('\n'));
}
