// Timing side by side, and tables of the results.
import { cpus } from 'node:os';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const geometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/**
 * Calls each contender to warm it up, and then all in turn for some rounds, so that a change
 * in the machine's speed meets them alike. Each returns a measurement; this gives their medians.
 */
export async function interleave(contenders, rounds, warmUps = 1) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) results[name].push(await measure());
  }
  return Object.fromEntries(
    Object.entries(results).map(([name, all]) => [name, median(all.slice(warmUps))]),
  );
}

/** Markdown, with numbers to three significant digits. */
export function printTable(title, header, rows) {
  const text = (cell) => (typeof cell === 'number' ? Number(cell.toPrecision(3)) : cell);
  const lines = [header, header.map(() => '---'), ...rows].map(
    (row) => `| ${row.map(text).join(' | ')} |`,
  );
  console.log(
    [`\n${title} (${cpus()[0].model.trim()}, ${cpus().length} cores)\n`, ...lines].join('\n'),
  );
}
