// Models that bring out one behaviour of the page each.
import { buildModel, toNpy, type TensorDescription } from 'bitpress';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { Graph, SAME } from '../support/models.js';

export const SAMPLES = 100;
const FEATURES = 48;

/** Three dense layers, named `first`, `second` and `third` after the prefix. */
export function denseModel(seed: number, prefix = '', inputs = FEATURES) {
  const graph = new Graph(seed, prefix);
  let layer = graph.input([1, inputs]);
  for (const name of ['first', 'second', 'third']) {
    const weights = graph.random([FEATURES, name === 'first' ? inputs : FEATURES], {}, 0.25);
    layer = graph.op('FULLY_CONNECTED', [layer, weights, null], {
      shape: [1, FEATURES],
      name: prefix + name,
    });
  }
  return graph.output(layer).build();
}

export const denseSamples = (seed: number, count = SAMPLES, magnitude = 1) =>
  toNpy(randomArray([count, FEATURES], seededRandom(seed), -magnitude, magnitude));

/** Takes the example's pictures, and with all its layers minutes to calibrate on them. */
export function slowModel(layers = 12) {
  const graph = new Graph(1);
  let layer = graph.input([1, 256, 256, 3]);
  for (let depth = 0; depth < layers; depth++) {
    const weights = graph.random([48, 3, 3, depth === 0 ? 3 : 48]);
    layer = graph.op('CONV_2D', [layer, weights, graph.random([48])], [1, 256, 256, 48], SAME);
  }
  graph.output(layer);
  return graph.build();
}

/** A small file whose one activation takes 805 MB. */
export function hungryModel() {
  const graph = new Graph(2);
  const size = graph.constant([2], [8192, 8192], { type: 'int32' });
  const large = graph.op(
    'RESIZE_BILINEAR',
    [graph.input([1, 32, 32, 3]), size],
    [1, 8192, 8192, 3],
  );
  graph.output(graph.op('MEAN', [large, graph.constant([2], [1, 2], { type: 'int32' })], [1, 3]));
  return graph.build();
}

/**
 * A huge weight on a silent input leaves a layer's other weights next to no codes. The outputs feel
 * that in `hurt`. The layer `decoy` is hurt more, but counts for next to nothing in them.
 */
export function outlierModel() {
  const graph = new Graph(4);
  const shape = [1, FEATURES];
  const filled = (first: number, rest: number) =>
    graph.constant([FEATURES], new Float32Array(FEATURES).fill(rest).with(0, first));
  const masked = graph.op('MUL', [graph.input(shape), filled(0, 1)], { shape, name: 'masked' });
  const dense = (name: string, outlier: number) => {
    const { data } = randomArray([FEATURES, FEATURES], graph.next, -1, 1);
    const weights = data.map((weight, at) => (at % FEATURES === 0 ? outlier : weight));
    return graph.op(
      'FULLY_CONNECTED',
      [masked, graph.constant([FEATURES, FEATURES], weights), null],
      { shape, name },
    );
  };
  const faint = graph.op('MUL', [dense('decoy', 200), filled(1e-3, 1e-3)], shape);
  return graph.output(graph.op('ADD', [dense('hurt', 100), faint], shape)).build();
}

/** Neighbouring features are alike, which is what GPTQ gains from. */
export function smoothSamples() {
  const samples = randomArray([SAMPLES, FEATURES], seededRandom(1), -1, 1);
  let level = 0;
  return toNpy({ ...samples, data: samples.data.map((step) => (level = 0.95 * level + step)) });
}

/** `wide` has one huge value, which `narrow` ignores: its error comes in with its input. */
export function wideInputModel() {
  const graph = new Graph(5);
  const shape = [1, FEATURES];
  const offsets = graph.constant([FEATURES], new Float32Array(FEATURES).with(0, 150));
  const wide = graph.op('ADD', [graph.input(shape), offsets], { shape, name: 'wide' });
  const { data } = randomArray([FEATURES, FEATURES], graph.next, -1, 1);
  const weights = graph.constant(
    [FEATURES, FEATURES],
    data.map((weight, at) => (at % FEATURES ? weight : 0)),
  );
  return graph
    .output(graph.op('FULLY_CONNECTED', [wide, weights, null], { shape, name: 'narrow' }))
    .build();
}

/** From a picture to one of the same size. Like a face detector's, its weights are float16. */
export function pictureModel() {
  const graph = new Graph(6);
  let layer = graph.input([1, 16, 16, 3]);
  for (const [index, [outputs, inputs]] of [
    [48, 3],
    [3, 48],
  ].entries()) {
    const shape = [outputs, 3, 3, inputs];
    const packed = graph.random(shape, { type: 'float16', name: `conv_${index}/Kernel` }, 0.2);
    const weights = graph.op('DEQUANTIZE', [packed], shape);
    const result = { shape: [1, 16, 16, outputs], name: `layer_${index}` };
    layer = graph.op('CONV_2D', [layer, weights, graph.random([outputs])], result, SAME);
  }
  return graph.output(layer).build();
}

/** Scores for each pixel of a picture, or the index of its best class. */
export function maskModel(asIndices = false) {
  const graph = new Graph(7);
  const shape = [1, 16, 16, 24];
  const operands = [graph.input([1, 16, 16, 3]), graph.random([24, 5, 5, 3]), graph.random([24])];
  const scores = graph.op('CONV_2D', operands, shape, SAME);
  if (asIndices) {
    const axis = graph.constant([], [3], { type: 'int32' });
    return graph
      .output(
        graph.op(
          'ARG_MAX',
          [scores, axis],
          { shape: [1, 16, 16], type: 'int32' },
          { output_type: 'INT32' },
        ),
      )
      .build();
  }
  return graph.output(graph.op('SOFTMAX', [scores], shape, { beta: 1 })).build();
}

export const BOX = { left: 0.25, top: 0.125, right: 0.75, bottom: 0.375 };

/**
 * A detector with 32 anchors and two classes, which finds `BOX` as class 1 whatever the picture.
 * It packs centres and sizes in `unit`s of the picture's side. With `findsSecond`, it also finds
 * the lower half as class 0.
 */
export function boxModel(unit: number, findsSecond = true) {
  const graph = new Graph(14);
  const { left, top, right, bottom } = BOX;
  const rows = Array.from({ length: 32 }, () => [0.9, 0.9, 0.1, 0.1, 0.01, 0.01]);
  rows[3] = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0.01, 0.9];
  if (findsSecond) rows[7] = [0.5, 0.75, 1, 0.5, 0.7, 0.01];
  const fields = rows.flatMap((row) => row.map((value, at) => (at < 4 ? unit * value : value)));
  const operands = [graph.input([1, 16, 16, 3]), graph.random([6 * 32, 16 * 16 * 3], {}, 1e-5)];
  const flat = graph.op(
    'FULLY_CONNECTED',
    [...operands, graph.constant([6 * 32], fields)],
    [1, 6 * 32],
  );
  const shape = [1, 32, 6];
  return graph
    .output(graph.op('RESHAPE', [flat, graph.constant([3], shape, { type: 'int32' })], shape))
    .build();
}

/** A chain of ADD ops with a constant each: twice as many tensors, and one. */
export function chainModel(ops: number) {
  const graph = new Graph(3);
  let last = graph.input([1, 4]);
  for (let link = 0; link < ops; link++) {
    last = graph.op('ADD', [last, graph.random([4])], { shape: [1, 4], name: `link_${link}` });
  }
  graph.output(last);
  return graph.build();
}

export const constantsModel = (tensors: TensorDescription[]) =>
  buildModel({ subgraphs: [{ tensors, inputs: [], outputs: tensors.map((_, index) => index) }] });

/** Two signatures that each hand out a `cache`, with ranges ten times apart. */
export function twoSignatureModel() {
  const subgraphOf = (key: string, factor: number) => ({
    tensors: [
      { name: `${key}_x`, shape: [1, 4] },
      { name: `${key}_factor`, shape: [4], data: [factor, factor, factor, factor] },
      { name: `${key}_cache`, shape: [1, 4] },
    ],
    operators: [{ op: 'MUL', inputs: [0, 1], outputs: [2] }],
    inputs: [0],
    outputs: [2],
  });
  return buildModel({
    subgraphs: [subgraphOf('prefill', 1), subgraphOf('decode', 10)],
    signatures: ['prefill', 'decode'].map((key, subgraph) => ({
      key,
      subgraph,
      inputs: [{ name: `${key}_x`, tensor: 0 }],
      outputs: [{ name: 'cache', tensor: 2 }],
    })),
  });
}

/**
 * As in a converted EfficientNet, an op's name begins with the whole name of the op after it.
 * Float16 weights shift the indices that rules see, and the last two ops share one name.
 */
export function prefixedModel() {
  const graph = new Graph(9);
  const shape = [1, 4, 4, 16];
  let x = graph.input(shape);
  for (const block of ['net/block_1;', 'net/block_1;1;']) {
    const packed = graph.random([16, 3, 3, 16], { type: 'float16' }, 0.2);
    const operands = [x, graph.op('DEQUANTIZE', [packed], [16, 3, 3, 16]), graph.random([16])];
    const conv = graph.op('CONV_2D', operands, { shape, name: `${block}swish;conv;` }, SAME);
    const gate = graph.op('LOGISTIC', [conv], { shape, name: `${block}swish;conv` });
    x = graph.op('MUL', [conv, gate], { shape, name: `${block}swish` });
  }
  for (let twin = 0; twin < 2; twin++)
    x = graph.op('ADD', [x, graph.random([16])], { shape, name: 'net/block_1' });
  return graph.output(graph.op('TANH', [x], { shape, name: 'net' })).build();
}

/** Its first layer's channels differ a hundredfold, which plain int8 fails on and tuning evens out. */
export function unevenModel() {
  const graph = new Graph(10);
  const gain = (channel: number) => 300 ** (channel / 15);
  const conv = (
    x: number,
    name: string,
    factor: (output: number, input: number) => number,
    options = {},
  ) => {
    const { data } = randomArray([16, 3, 3, 16], graph.next, -0.2, 0.2);
    const weights = data.map((weight, at) => weight * factor(Math.floor(at / 144), at % 16));
    const operands = [x, graph.constant([16, 3, 3, 16], weights), graph.random([16], {}, 0.1)];
    return graph.op('CONV_2D', operands, { shape: [1, 4, 4, 16], name }, { ...SAME, ...options });
  };
  let x = conv(graph.input([1, 4, 4, 16]), 'loud', gain, { fused_activation_function: 'RELU' });
  x = conv(x, 'quiet', (_, input) => 1 / gain(input));
  for (const name of ['third', 'fourth', 'fifth']) x = conv(x, name, () => 1);
  return graph.output(x).build();
}

export const gridSamples = () => toNpy(randomArray([SAMPLES, 4, 4, 16], seededRandom(1), -1, 1));

/** Two classes from the mean of a text's token embeddings. */
export function textClassifier() {
  const graph = new Graph(11);
  const ids = graph.input([1, 24], { name: 'input_ids', type: 'int32' });
  const rows = graph.op('GATHER', [graph.random([146, 32]), ids], [1, 24, 32]);
  const mean = graph.op('MEAN', [rows, graph.constant([1], [1], { type: 'int32' })], [1, 32]);
  const scores = graph.op('FULLY_CONNECTED', [mean, graph.random([2, 32]), null], [1, 2]);
  return graph.output(graph.op('SOFTMAX', [scores], [1, 2], { beta: 1 })).build();
}

/** One number from the samples of `denseSamples`. */
export function regressionModel() {
  const graph = new Graph(12);
  const hidden = graph.op(
    'FULLY_CONNECTED',
    [graph.input([1, FEATURES]), graph.random([64, FEATURES]), null],
    [1, 64],
  );
  return graph
    .output(graph.op('FULLY_CONNECTED', [hidden, graph.random([1, 64]), null], [1, 1]))
    .build();
}

/** Gives its picture back, so that its output shows how the picture was prepared. */
export function echoModel(shape: number[]) {
  const graph = new Graph(13);
  const input = graph.input(shape, { name: 'picture\nraise SystemExit(1) # \u2028throw 1;' });
  return graph.output(graph.op('MUL', [input, graph.constant([1], [1])], shape)).build();
}
