export const baseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);

export const withoutExtension = (fileName: string) => fileName.replace(/\.[^./]+$/, '');

/** The name itself, or the first of "name_2.png", "name_3.png" and so on that is not taken. */
export function unusedName(name: string, taken: { has(name: string): boolean }): string {
  const stem = withoutExtension(name);
  let free = name;
  for (let count = 2; taken.has(free); count++) free = `${stem}_${count}${name.slice(stem.length)}`;
  return free;
}
