/** The real values that the lowest and the highest code of an integer type stand for. */
export function representableRange(type: string, scale: number, zeroPoint: number) {
  const bits = Number(/\d+/.exec(type)?.[0]);
  const lowest = type.startsWith('u') ? 0 : -(2 ** (bits - 1));
  const highest = lowest + 2 ** bits - 1;
  return [(lowest - zeroPoint) * scale, (highest - zeroPoint) * scale] as const;
}
