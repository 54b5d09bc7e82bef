const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * The place among `total` of one of `count` picks, one from each equal stretch. Its place within the
 * stretch never repeats, as a fixed stride would draw a single class from data that cycles.
 */
export function spreadPlace(pick: number, count: number, total: number): number {
  const [start, end] = [pick, pick + 1].map((edge) => Math.floor((edge * total) / count));
  return start + Math.floor(((pick * GOLDEN_RATIO) % 1) * (end - start));
}

/** At most `most` of the places below `total`. */
export function spreadPlaces(most: number, total: number): number[] {
  const count = Math.min(most, total);
  return Array.from({ length: count }, (_, pick) => spreadPlace(pick, count, total));
}
