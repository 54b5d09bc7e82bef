// A WebAssembly loop of nothing but independent multiply-adds: the most that an engine can do.
const SUMS = 12;
const TURNS = 100_000;

const [I32, F32, V128] = [0x7f, 0x7d, 0x7b];
const simd = (...code) => [0xfd, ...code];
const OP = {
  get: (local) => [0x20, local],
  set: (local) => [0x21, local],
  splat: simd(0x13),
  firstLane: simd(0x1f, 0),
  add: simd(0xe4, 0x01),
  multiply: simd(0xe6, 0x01),
  relaxedMultiplyAdd: simd(0x85, 0x02),
  loop: [0x03, 0x40],
  // Takes one from local 0 and goes round again unless that leaves zero.
  countDown: [0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0],
  end: [0x0b],
};

function sized(bytes) {
  const { length } = bytes;
  return [...(length < 128 ? [length] : [(length & 127) | 128, length >> 7]), ...bytes];
}

/** (turns: i32, seed: f32) -> f32. Each sum starts from another value, so none can be merged. */
function moduleBytes(isRelaxed) {
  const { get, set } = OP;
  const [seed, factor] = [1, 2];
  const sums = Array.from({ length: SUMS }, (_, index) => factor + 1 + index);
  const step = (sum) =>
    isRelaxed
      ? [get(factor), get(factor), get(sum), OP.relaxedMultiplyAdd]
      : [get(sum), get(factor), OP.multiply, get(factor), OP.add];
  const code = [
    [1, SUMS + 1, V128],
    [get(seed), OP.splat, set(factor)],
    sums.map((sum) => [get(sum - 1), get(factor), OP.add, set(sum)]),
    [OP.loop, sums.map((sum) => [step(sum), set(sum)]), OP.countDown, OP.end],
    [get(factor), sums.map((sum) => [get(sum), OP.add]), OP.firstLane, OP.end],
  ].flat(Infinity);
  const sections = [
    [1, sized([1, 0x60, 2, I32, F32, 1, F32])],
    [3, sized([1, 0])],
    [7, sized([1, sized([...new TextEncoder().encode('spin')]), 0, 0].flat())],
    [10, sized([1, ...sized(code)])],
  ];
  return new Uint8Array([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, ...sections.flat(2)]);
}

/** GFLOP/s in the shortest of some spells, each of `operations` float operations. */
export async function multiplyAddRate(isRelaxed, operations, spells) {
  const { spin } = (await WebAssembly.instantiate(moduleBytes(isRelaxed))).instance.exports;
  const operationsPerCall = TURNS * SUMS * 8;
  const calls = Math.ceil(operations / operationsPerCall);
  let shortest = Infinity;
  for (let spell = 0; spell < spells; spell++) {
    const start = performance.now();
    for (let call = 0; call < calls; call++) spin(TURNS, 0.5);
    shortest = Math.min(shortest, performance.now() - start);
  }
  return (calls * operationsPerCall) / shortest / 1e6;
}
