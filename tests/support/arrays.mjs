/** Seeded numbers in [0, 1), from a linear congruential generator with a scrambled output. */
export function seededRandom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x45d9f3b);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}

export const elementCount = (shape) => shape.reduce((count, extent) => count * extent, 1);

/** A float32 array of uniform values. */
export function randomArray(shape, random, low = -1, high = 1) {
  const data = Float32Array.from(
    { length: elementCount(shape) },
    () => low + (high - low) * random(),
  );
  return { type: 'float32', shape, data };
}

export function snrDb(expected, actual) {
  if (expected.length !== actual.length) {
    throw new Error(`${actual.length} values where ${expected.length} are expected`);
  }
  let signal = 0;
  let noise = 0;
  for (let i = 0; i < expected.length; i++) {
    signal += expected[i] ** 2;
    noise += (expected[i] - actual[i]) ** 2;
  }
  return noise === 0 ? Infinity : 10 * Math.log10(signal / noise);
}
