export const clamp = (value: number, low: number, high: number) =>
  Math.min(high, Math.max(low, value));

export const product = (values: readonly number[]) => values.reduce((a, b) => a * b, 1);

export const sum = (values: readonly number[]) => values.reduce((a, b) => a + b, 0);

/** 0, 1, ... count - 1 */
export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

export const median = (values: readonly number[]) =>
  values.toSorted((a, b) => a - b)[values.length >> 1];
