// Short chains of one kind of layer each. The time table of core/rules/target/op_time.cpp is fitted
// to these, and to no real model.
import { buildModel } from 'bitpress';
import { randomArray, seededRandom } from '../../support/arrays.mjs';

const REPEATS = 4;
const STRIDES = { padding: 'SAME', stride_w: 1, stride_h: 1 };
const WINDOW = { ...STRIDES, dilation_w_factor: 1, dilation_h_factor: 1 };

/** `[op, the input's shape, the width of every second layer, the filter's side]` */
export const LAYERS = [
  ['CONV_2D', [1, 56, 56, 32], 32, 3],
  ['CONV_2D', [1, 14, 14, 128], 128, 3],
  ['CONV_2D', [1, 96, 96, 4], 16, 3],
  ['CONV_2D', [1, 28, 28, 8], 8, 3],
  ['CONV_2D', [1, 48, 48, 3], 32, 3],
  ['CONV_2D', [1, 48, 48, 1], 32, 3],
  ['CONV_2D', [1, 28, 28, 24], 24, 3],
  ['CONV_2D', [1, 56, 56, 16], 64, 1],
  ['CONV_2D', [1, 28, 28, 40], 120, 1],
  ['CONV_2D', [1, 14, 14, 96], 384, 1],
  ['CONV_2D', [1, 7, 7, 512], 512, 1],
  ['DEPTHWISE_CONV_2D', [1, 56, 56, 32], 32, 3],
  ['DEPTHWISE_CONV_2D', [1, 14, 14, 256], 256, 3],
  ['DEPTHWISE_CONV_2D', [1, 28, 28, 96], 96, 5],
  ['DEPTHWISE_CONV_2D', [1, 56, 56, 64], 64, 1],
  ['FULLY_CONNECTED', [1, 1024], 1024],
  ['FULLY_CONNECTED', [1, 64], 64],
  ['FULLY_CONNECTED', [64, 384], 1536],
  ['FULLY_CONNECTED', [256, 128], 128],
  ['ADD', [1, 56, 56, 64]],
  ['MUL', [1, 56, 56, 64]],
  ['LOGISTIC', [1, 56, 56, 64]],
  ['HARD_SWISH', [1, 56, 56, 64]],
];

export async function chainOf([op, shape, width = shape.at(-1), side]) {
  const next = seededRandom(1);
  const tensors = [{ name: 'input', shape }];
  const operators = [];
  const add = (tensor) => tensors.push({ name: `tensor_${tensors.length}`, ...tensor }) - 1;
  const random = (extents, peak) =>
    add({ shape: extents, data: randomArray(extents, next, -peak, peak).data });
  let last = 0;
  for (let layer = 0; layer < REPEATS; layer++) {
    const [from, to] = layer % 2 === 0 ? [shape.at(-1), width] : [width, shape.at(-1)];
    const weighted = (extents, terms) => [random(extents, terms ** -0.5), random([to], 0.1)];
    const [operands, options] = {
      CONV_2D: () => [weighted([to, side, side, from], side * side * from), WINDOW],
      DEPTHWISE_CONV_2D: () => [
        weighted([1, side, side, to], side * side),
        { ...WINDOW, depth_multiplier: 1 },
      ],
      FULLY_CONNECTED: () => [weighted([to, from], from)],
      ADD: () => [[0]],
      MUL: () => [[0]],
    }[op]?.() ?? [[]];
    const output = add({ shape: shape.with(-1, to) });
    operators.push({ op, inputs: [last, ...operands], outputs: [output], options });
    last = output;
  }
  return {
    model: await buildModel({ subgraphs: [{ tensors, operators, inputs: [0], outputs: [last] }] }),
    samples: [1, 2].map(() => [randomArray(shape, next, -1, 1)]),
  };
}
