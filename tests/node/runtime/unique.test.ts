import { buildModel, run } from 'bitpress';
import { expect, test } from 'vitest';
import { arrayOf } from './op-case.js';

test('UNIQUE keeps each of a million NaNs, in linear time', async () => {
  const NANS = 1_000_000;
  const values = [7, ...new Array<number>(NANS).fill(NaN), 8, 7];
  const model = await buildModel({
    subgraphs: [
      {
        tensors: [
          { name: 'values', type: 'float32', shape: [values.length] },
          { name: 'distinct', type: 'float32' },
          { name: 'positions', type: 'int32' },
        ],
        operators: [{ op: 'UNIQUE', inputs: [0], outputs: [1, 2] }],
        inputs: [0],
        outputs: [1, 2],
      },
    ],
  });
  const [[distinct, positions]] = await run(model, [[arrayOf('float32', [values.length], values)]]);
  expect(distinct.shape).toEqual([NANS + 2]);
  expect(positions.data.slice(-3)).toEqual(Int32Array.of(NANS, NANS + 1, 0));
});
