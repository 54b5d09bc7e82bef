import { median } from './numbers';

const LONGEST_BYTES = 2 ** 22;
/** ImageNet's "great white shark, white shark, man-eater" is longer, but most of its names are not. */
const MOST_WORDS = 4;

/** "3" or "cat.png,3" labels a sample, as does any line that names a sample's file. */
const LABELS_A_SAMPLE = /(^|[\s,;])-?[\d.]+(e[+-]?\d+)?$|\.(png|jpe?g|jfif|webp|npy|bin)\b/i;
const ENDS_A_SENTENCE = /[.!?。]$/;
const BACKGROUND = /^[\W_]*(background|dummy|unlabell?ed|none)?[\W_]*$/i;

/** The lines of a text file that lists the classes' names, without any index before them. */
export async function classNamesIn(file: File): Promise<string[] | undefined> {
  if (!/\.txt$/i.test(file.name) || file.size > LONGEST_BYTES) return undefined;
  const lines = (await file.text()).trim().split(/\s*\n\s*/);
  const others = lines.filter((line) => LABELS_A_SAMPLE.test(line) || ENDS_A_SENTENCE.test(line));
  if (2 * others.length >= lines.length) return undefined;
  const names = lines.map((line, index) => line.replace(new RegExp(`^${index}[\\s:,]+`), ''));
  return median(names.map((name) => name.split(/\s+/).length)) <= MOST_WORDS ? names : undefined;
}

/** One name for each score, if the list has that. Lists for ImageNet often start with a spare. */
export function namesForScores(names: string[], scoreCounts: number[]): string[] | undefined {
  if (scoreCounts.includes(names.length)) return names;
  const hasSpare = scoreCounts.includes(names.length - 1) && BACKGROUND.test(names[0]);
  return hasSpare ? names.slice(1) : undefined;
}
