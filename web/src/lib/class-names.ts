const LONGEST_BYTES = 2 ** 22;

/** "3" or "cat.png,3" labels a sample, as does any line that names a sample's file. */
const LABELS_A_SAMPLE = /(^|[\s,;])-?[\d.]+(e[+-]?\d+)?$|\.(png|jpe?g|jfif|webp|npy|bin)\b/i;

/** The lines of a text file that lists the classes' names, without any index before them. */
export async function classNamesIn(file: File): Promise<string[] | undefined> {
  if (!/\.txt$/i.test(file.name) || file.size > LONGEST_BYTES) return undefined;
  const lines = (await file.text()).trim().split(/\s*\n\s*/);
  const labelling = lines.filter((line) => LABELS_A_SAMPLE.test(line));
  if (2 * labelling.length >= lines.length) return undefined;
  return lines.map((line, index) => line.replace(new RegExp(`^${index}[\\s:,]+`), ''));
}
