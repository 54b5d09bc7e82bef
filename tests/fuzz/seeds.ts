// Valid inputs for each fuzzer to start from.
import { readdirSync, readFileSync } from 'node:fs';
import { buildModel, calibrate, compress, quantize, type OperatorOptions } from 'bitpress';
import { strToU8, zipSync } from 'fflate';
import { mathCases } from '../node/runtime/math-cases.js';
import { movementCases } from '../node/runtime/movement-cases.js';
import { buildCase } from '../node/runtime/op-case.js';
import { recurrentCases } from '../node/runtime/recurrent-cases.js';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { judge } from '../support/judge.mjs';
import { Graph, SAME } from '../support/models.js';
import { caseGraph, ints, opCases } from '../support/op-cases.js';

const IMAGE = [1, 2, 2, 4];
const ROW = [1, 16];
const POOL = { ...SAME, filter_width: 2, filter_height: 2 };
const calibration = randomArray([4, 2, 2, 4], seededRandom(1));

/** An op, its inputs after the image, its output's shape and its options. */
type Case = [string, (graph: Graph) => (number | null)[], number[], OperatorOptions?];

const none = () => [];

const CASES: Case[] = [
  ['CONV_2D', (g) => [g.random([4, 2, 2, 4]), g.random([4])], IMAGE, SAME],
  [
    'CONV_2D',
    (g) => [
      g.op('DEQUANTIZE', [g.random([4, 1, 1, 4], { type: 'float16' })], [4, 1, 1, 4]),
      g.random([4]),
    ],
    IMAGE,
    SAME,
  ],
  [
    'DEPTHWISE_CONV_2D',
    (g) => [g.random([1, 2, 2, 4]), g.random([4])],
    IMAGE,
    { ...SAME, depth_multiplier: 1 },
  ],
  ['FULLY_CONNECTED', (g) => [g.random([2, 16]), null], [1, 2]],
  ['FULLY_CONNECTED', (g) => [sparseWeight(g)], [1, 2]],
  ['FULLY_CONNECTED', (g) => [blockWeight(g)], [1, 2]],
  ['BATCH_MATMUL', (g) => [g.random([4, 3])], [1, 2, 2, 3]],
  ['AVERAGE_POOL_2D', none, IMAGE, POOL],
  ['MAX_POOL_2D', none, IMAGE, POOL],
  ['ADD', (g) => [g.random([4])], IMAGE],
  ['MUL', (g) => [g.random([2, 1])], IMAGE],
  ['PRELU', (g) => [g.random([1, 1, 4])], IMAGE],
  ['SOFTMAX', none, IMAGE, { beta: 1 }],
  ['CONCATENATION', (g) => [g.random(IMAGE)], [1, 2, 2, 8], { axis: 3 }],
  ['RESHAPE', (g) => [ints(g, ROW)], ROW],
  ['TRANSPOSE', (g) => [ints(g, [0, 3, 1, 2])], [1, 4, 2, 2]],
  ['PAD', (g) => [ints(g, [0, 0, 1, 1, 0, 0, 0, 0], [4, 2])], [1, 4, 2, 4]],
  ['MEAN', (g) => [ints(g, [1, 2])], [1, 4]],
  ['GATHER', (g) => [ints(g, [1, 0])], IMAGE, { axis: 1 }],
  ['SLICE', (g) => [ints(g, [0, 0, 0, 1]), ints(g, [1, 2, 2, 2])], [1, 2, 2, 2]],
  [
    'STRIDED_SLICE',
    (g) => [ints(g, [0, 0, 0, 0]), ints(g, IMAGE), ints(g, [1, 1, 1, 2])],
    [1, 2, 2, 2],
  ],
  ['RESIZE_BILINEAR', (g) => [ints(g, [3, 3])], [1, 3, 3, 4]],
  ['TILE', (g) => [ints(g, [1, 2, 1, 1])], [1, 4, 2, 4]],
  ['DEPTH_TO_SPACE', none, [1, 4, 4, 1], { block_size: 2 }],
];

function sparseWeight(graph: Graph) {
  const kept = { segments: { values: [0, 1, 2] }, indices: { values: [3, 0] } };
  const sparsity = {
    traversalOrder: [0, 1, 2],
    blockMap: [1],
    dimensions: [{ denseSize: 2 }, kept, { denseSize: 4 }],
  };
  return graph.op(
    'DENSIFY',
    [graph.constant([2, 16], randomArray([8], graph.next).data, { sparsity })],
    [2, 16],
  );
}

function blockWeight(graph: Graph) {
  const blocks = {
    scales: graph.constant([2, 2], [1, 2, 3, 4], { type: 'float16' }),
    blockSize: 8,
  };
  return graph.constant([2, 16], Array<number>(32).fill(3), {
    type: 'int4',
    quantization: { blocks },
  });
}

function graphOf([op, inputsIn, shape, options]: Case) {
  const graph = new Graph();
  return graph.output(graph.op(op, [graph.input(IMAGE), ...inputsIn(graph)], shape, options));
}

function branchingModel() {
  const graph = new Graph();
  const inputs = [graph.constant([1], [true], { type: 'bool' }), graph.input(IMAGE)];
  graph.output(graph.op('IF', inputs, IMAGE, { then_subgraph_index: 1, else_subgraph_index: 2 }));
  const branches = ['TANH', 'RELU'].map((op) => graphOf([op, none, IMAGE]).subgraph);
  return buildModel({ subgraphs: [graph.subgraph, ...branches] });
}

async function lutSeeds() {
  const seeds: Uint8Array[] = [];
  for (const form of ['decode', 'metadata'] as const) {
    const dense = await graphOf(['FULLY_CONNECTED', (g) => [g.random([32, 16])], [1, 32]]).build();
    const { model } = await quantize(dense, { recipe: 'static_wi8_ai8', calibration });
    const spec = {
      tensors: [{ subgraph: 0, tensor: 1, compression: [{ lut: { index_bitwidth: 2 } }] }],
    };
    seeds.push((await compress(model, { spec, form })).model);
  }
  return seeds;
}

/** Models that take one image of the same shape. */
export async function imageModels() {
  const seeds = [await branchingModel(), ...(await lutSeeds())];
  for (const entry of CASES) {
    const model = await graphOf(entry).build();
    seeds.push(model, (await quantize(model, { recipe: 'static_wi8_ai8', calibration })).model);
  }
  const bytes: Uint8Array = await judge('schema.image_metadata', {
    name: 'm',
    mean: [1],
    std: [2],
  });
  const attached = {
    metadata: [{ name: 'TFLITE_METADATA', bytes }],
    zip: zipSync({ 'a.txt': strToU8('a') }),
  };
  return [...seeds, await graphOf(CASES[0]).build(attached)];
}

/** With the op tests' models, every kernel and every op's plan is one mutation away. */
async function modelSeeds() {
  const seeds = await imageModels();
  for (const entry of [...mathCases, ...movementCases, ...recurrentCases]) {
    seeds.push((await buildCase(entry)).model);
  }
  for (const entry of Object.values(opCases)) seeds.push(await caseGraph(entry).build());
  return seeds;
}

async function containerSeeds() {
  const model = { bytes: await graphOf(CASES[0]).build(), modelType: 'tf_lite_embedder' };
  const lists = [[model], [{ bytes: strToU8('data') }, model]];
  return Promise.all(
    lists.map((sections) => judge('container.build', { sections }) as Promise<Uint8Array>),
  );
}

function recipeSeeds() {
  const names = readdirSync('recipes').filter((name) => !name.includes('schema'));
  const regex = String.raw`(?i)^(?!a)(?P<n>[\w-]+?|\d{1,3})(?<=e)(?P=n)*\b;$`;
  const rule = { regex, operation: '*', algorithm_key: 'no_quantize' };
  return [...names.map((name) => readFileSync(`recipes/${name}`)), strToU8(JSON.stringify([rule]))];
}

async function statisticsSeeds() {
  const model = await graphOf(['FULLY_CONNECTED', (g) => [g.random([2, 4])], [4, 2]]).build();
  const { statistics } = await calibrate(model, calibration, { histograms: true });
  const moments = {
    x: {
      min: [[-1]],
      max: [[1]],
      num_samples: 2,
      hessian: [
        [1, 0],
        [0, 1],
      ],
      mu2: [1, 2],
    },
  };
  return [statistics, moments].map((seed) => strToU8(JSON.stringify(seed)));
}

export const seeds: Record<string, () => Uint8Array[] | Promise<Uint8Array[]>> = {
  model: modelSeeds,
  lut: lutSeeds,
  container: containerSeeds,
  recipe: recipeSeeds,
  statistics: statisticsSeeds,
};
