import { BitpressError, run } from 'bitpress';
import { expect, test } from 'vitest';
import { seededRandom } from '../../support/arrays.mjs';
import { mathCases } from './math-cases.js';
import { movementCases } from './movement-cases.js';
import {
  buildCase,
  fed,
  float,
  int32,
  int8,
  ints,
  op,
  quantized,
  scalar,
  titleOf,
  weights,
} from './op-case.js';
import type { OpCase, Operand } from './op-case.js';
import { recurrentCases } from './recurrent-cases.js';

const x = fed(float, [2, 3]);
const REFUSALS: [OpCase, string, string][] = [
  [op('RESHAPE', [x, ints([4, 2])], float), 'malformed', 'shape [2, 3] cannot become [4, 2]'],
  [op('GATHER', [x, ints([2])], float, {}), 'bad-data', 'index 2 is outside an axis of 2 entries'],
  [
    op('EMBEDDING_LOOKUP', [fed(int32, [1], [-1, -1]), weights(int8, [4, 2])], float),
    'bad-data',
    'index -1',
  ],
  [
    op('SLICE', [x, ints([1, 0]), ints([2, 1])], float),
    'malformed',
    '2 entries from 1 do not fit axis 0',
  ],
  [op('TRANSPOSE', [x, ints([1, 1])], float), 'malformed', 'axis 1 twice'],
  [op('MEAN', [x, ints([2])], float, {}), 'malformed', 'axis 2 is outside a shape of rank 2'],
  [
    op('CONCATENATION', [x, fed(float, [3, 2])], float, { axis: 0 }),
    'malformed',
    'cannot be joined along axis 0',
  ],
  [op('MAXIMUM', [x, fed(float, [2])], float), 'malformed', 'do not broadcast'],
  [op('MAXIMUM', [x], float), 'malformed', 'input 1 is missing'],
  [op('NEG', [x], int32), 'malformed', "'t0' is float32, but 't1' is int32"],
  [op('NEG', [x], [float, float]), 'malformed', 'it has 2 outputs'],
  [op('TANH', [fed(quantized('int8', 0), [2])], int8), 'malformed', 'has the scale 0'],
  [op('DIV', [fed(int32, [2]), scalar(0)], int32, {}), 'bad-data', 'divides an integer by zero'],
  [op('TILE', [x, ints([30_000, 30_000])], float), 'limit', 'past the limit'],
  [{ ...op('CUSTOM', [x], float), customCode: 'Vendor' }, 'unsupported', "the custom op 'Vendor'"],
];

test.each(REFUSALS.map((row) => [row[2], ...row] as const))(
  'refuses: %s',
  async (_title, one, kind, message) => {
    const { model, samples } = await buildCase(one);
    const error = await run(model, samples).catch((thrown: unknown) => thrown);
    expect(error).toMatchObject({ kind, message: expect.stringContaining(message) });
    expect(error).toMatchObject({ message: expect.stringMatching(/^op 0 \(/) });
  },
);

/** Breaks one operand of a sound op. */
function damage(one: OpCase, random: () => number): OpCase {
  const choose = <T>(...items: T[]) => items[Math.floor(random() * items.length)] as T;
  const position = Math.floor(random() * one.inputs.length);
  const operand = one.inputs[position] ?? x;
  const shape = operand.shape ?? [];
  const reshaped = (to: number[]) => ({
    ...operand,
    shape: to,
    data: undefined,
    sparsity: undefined,
    quantization: undefined,
  });
  const damaged = choose<Operand | null>(
    null,
    reshaped(shape.slice(1)),
    reshaped(shape.map((extent) => choose(extent, 0, extent + 1))),
    { ...reshaped(shape), type: choose('int8', 'int64', 'float32', 'bool') },
    {
      ...operand,
      data:
        operand.data &&
        Array.from(operand.data as number[], (value) =>
          operand.type === 'int32' ? choose(value, -2, 2 ** 31 - 1, -(2 ** 31)) : value,
        ),
    },
  );
  return { ...one, inputs: one.inputs.map((input, i) => (i === position ? damaged : input)) };
}

test('an op with a damaged operand runs or is refused, and never traps', async () => {
  const random = seededRandom(7);
  const kinds = new Set<string>();
  for (const sound of [...movementCases, ...mathCases, ...recurrentCases]) {
    const one = damage(sound, random);
    const { model, samples } = await buildCase(one);
    await run(model, samples).catch((error: unknown) => {
      expect(error).toBeInstanceOf(BitpressError);
      const { kind, message } = error as BitpressError;
      expect(
        ['malformed', 'unsupported', 'bad-data', 'limit'],
        `${titleOf(one)}: ${message}`,
      ).toContain(kind);
      kinds.add(kind);
    });
  }
  expect(kinds).toContain('malformed');
});
