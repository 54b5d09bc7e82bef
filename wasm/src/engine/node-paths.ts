// What paths lead to: the files below a folder, and whether two names are one file.
import { type BigIntStats, fstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';

const identityOf = ({ dev, ino }: BigIntStats) => `${dev}:${ino}`;

function statusOf(path: string) {
  try {
    return statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

/** Undefined for anything but a plain file. */
export function fileIdentity(path: string): string | undefined {
  const status = statusOf(path);
  return status?.isFile() ? identityOf(status) : undefined;
}

/** The open descriptor that an output's path stands for, as "-" and /dev/stdout do for 1. */
export function descriptorAt(path: string): number | undefined {
  const numbered = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(path)?.[1];
  if (numbered || path === '-') return Number(numbered ?? 1);
  if (path === '/dev/stderr') return 2;
  const status = statusOf(path);
  if (!status || (status.isCharacterDevice() && path !== '/dev/stdout')) return undefined;
  return [1, 2].find((own) => identityOf(fstatSync(own, { bigint: true })) === identityOf(status));
}

/** Each file once, but for the hidden ones. Links come last, so that a file keeps its own name. */
export function filesBelow(root: string): { files: string[]; brokenLinks: string[] } {
  const found = { files: [] as string[], brokenLinks: [] as string[] };
  const seen = new Set<string>();
  const links: string[] = [];

  function visit(path: string, real: string, isFolder: boolean) {
    if (seen.has(real)) return;
    seen.add(real);
    if (!isFolder) return void found.files.push(path);
    for (const entry of readdirSync(path, { withFileTypes: true })) {
      const { name } = entry;
      if (name.startsWith('.') || name === '__MACOSX') continue;
      if (entry.isSymbolicLink()) links.push(join(path, name));
      else visit(join(path, name), join(real, name), entry.isDirectory());
    }
  }

  if (!statSync(root).isDirectory()) return { ...found, files: [root] };
  visit(root, realpathSync(root), true);
  for (const link of links) {
    const status = statusOf(link);
    if (status) visit(link, realpathSync(link), status.isDirectory());
    else found.brokenLinks.push(link);
  }
  return found;
}

export const isFolder = (path: string) => statusOf(path)?.isDirectory() ?? false;
