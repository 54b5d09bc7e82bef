const UNITS = ['B', 'kB', 'MB', 'GB'];

export function formatBytes(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const value = bytes / 1000 ** power;
  return `${value.toFixed(power === 0 || value >= 100 ? 0 : 1)} ${UNITS[power]}`;
}

export const formatCount = (count: number) => count.toLocaleString('en-US');

export const plural = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Short enough for a table cell, with `digits` significant digits. */
export function formatNumber(value: number, digits = 4): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1e9)) return String(value);
  if (size < 1e-3 || size >= 1e6) return value.toExponential(digits - 2);
  return String(Number(value.toPrecision(digits)));
}

export const formatShape = (shape: readonly number[]) =>
  shape.length === 0 ? 'scalar' : shape.map((extent) => (extent < 0 ? '?' : extent)).join('×');

export const formatPercent = (share: number) => `${Number((share * 100).toFixed(1))}%`;

export const formatDb = (db: number) => `${db.toFixed(1)} dB`;

export const formatMilliseconds = (ms: number) =>
  ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${(ms / 1000).toFixed(1)} s`;
