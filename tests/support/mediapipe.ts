// Models of our own making in the forms that MediaPipe Tasks takes, and pictures for them.
import type { NdArray } from 'bitpress';
import { seededRandom } from './arrays.mjs';
import { judge } from './judge.mjs';
import { Graph } from './models.ts';

export const CLASSES = ['ant', 'bee', 'cat', 'dog'];

/** Pictures of 4 x 4 coloured tiles. */
export function tiledPictures(count: number, side: number, seed: number): NdArray<Uint8Array> {
  const random = seededRandom(seed);
  const colors = Uint8Array.from({ length: count * 48 }, () => 256 * random());
  const data = new Uint8Array(count * side * side * 3).map((_, at) => {
    const row = Math.floor(at / 3 / side);
    const tile =
      4 * Math.floor((4 * row) / side) + Math.floor((4 * (Math.floor(at / 3) % side)) / side);
    return colors[3 * tile + (at % 3)];
  });
  return { type: 'uint8', shape: [count, side, side, 3], data };
}

/** 64 features of a picture, and a maker of dense layers on them. */
function trunk(side: number, seed: number) {
  const graph = new Graph(seed);
  const step = side / 8;
  const pool = {
    padding: 'VALID',
    stride_w: step,
    stride_h: step,
    filter_width: step,
    filter_height: step,
  };
  const small = graph.op('AVERAGE_POOL_2D', [graph.input([1, side, side, 3])], [1, 8, 8, 3], pool);
  const weights = [graph.random([64, 192], {}, 0.12), graph.random([64], {}, 0.1)];
  const features = graph.op('FULLY_CONNECTED', [small, ...weights], [1, 64], {
    fused_activation_function: 'RELU',
  });
  const dense = (size: number, magnitude: number, bias: (at: number) => number = () => 0) => {
    const biases = graph.constant(
      [size],
      Array.from({ length: size }, (_, at) => bias(at)),
    );
    return graph.op(
      'FULLY_CONNECTED',
      [features, graph.random([size, 64], {}, magnitude), biases],
      [1, size],
    );
  };
  return { graph, dense };
}

async function withMetadata(graph: Graph, scaling: object) {
  const outputs = graph.subgraph.outputs.length;
  const bytes = await judge('mediapipe_tasks.image_metadata', { ...scaling, outputs });
  return graph.build({ metadata: [{ name: 'TFLITE_METADATA', bytes }] });
}

export async function imageClassifier(): Promise<Uint8Array> {
  const { graph, dense } = trunk(32, 1);
  graph.output(graph.op('SOFTMAX', [dense(4, 1)], [1, 4], { beta: 1 }));
  const before = await withMetadata(graph, { mean: 127.5, std: 127.5, labels: 'labels.txt' });
  const files = { 'labels.txt': CLASSES.join('\n') };
  return judge('data_files.zip_of', { files, method: 'ZIP_STORED', before });
}

const UNIT = { mean: 0, std: 255 };

/** It always finds a palm at one of the task's 2016 anchors, in a place that the picture moves. */
export function handDetector() {
  const { graph, dense } = trunk(192, 2);
  const constant = (values: number[]) => graph.constant([values.length], values, { type: 'int32' });
  const spread = (row: number, width: number) => {
    const shaped = graph.op('RESHAPE', [row, constant([1, 1, width])], [1, 1, width]);
    const margins = graph.constant([3, 2], [0, 0, 600, 1415, 0, 0], { type: 'int32' });
    return graph.op('PAD', [shaped, margins], [1, 2016, width]);
  };
  const palm = [0, 0, 50, 50, 0, 25, 0, 0, 0, -25];
  const boxes = spread(
    dense(18, 3, (at) => palm[at] ?? 0),
    18,
  );
  const scores = graph.op(
    'SUB',
    [
      spread(
        dense(1, 1, () => 12),
        1,
      ),
      graph.constant([1], [6]),
    ],
    [1, 2016, 1],
  );
  return withMetadata(graph.output(boxes, scores), UNIT);
}

export function handLandmarks() {
  const { graph, dense } = trunk(224, 3);
  const likely = () => graph.op('LOGISTIC', [dense(1, 0.5, () => 3)], [1, 1]);
  const marks = dense(63, 10, (at) => (at % 3 === 2 ? 0 : 50 + 2 * at));
  return withMetadata(graph.output(marks, likely(), likely(), dense(63, 0.05)), UNIT);
}

export const bundleOf = (files: Record<string, Uint8Array>): Promise<Uint8Array> =>
  judge('mediapipe_tasks.bundle', { files });
