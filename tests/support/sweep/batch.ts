// Many cases of one form, each with scales of its own, side by side in one model.
import { buildModel, type NdArray, type TensorDescription } from 'bitpress';

import { elementCount, seededRandom } from '../arrays.mjs';
import { Graph } from '../models.js';
import type { Form } from './forms.js';

type Range = [number, number];

/** In units of the magnitude. They put the zero point at either end, and beyond the values. */
// prettier-ignore
const RANGES: Range[] = [[-1, 1], [-1, 1], [0, 1], [-1, 0], [0.9, 1], [-1, -0.9], [-1, 0.01], [-0.01, 1]];
// prettier-ignore
const POSITIVE_RANGES: Range[] = [[0.25, 1], [0.9, 1], [0.03, 1], [1e-4, 1]];

/** Decimal exponents of the inputs' magnitudes. The usual give scales from 1e-6 to 1e6. */
const USUAL_EXPONENTS: Range = [-4, 8.5];
const EXPONENTS: Record<string, Range> = {
  EXP: [-4, 1.2],
  REDUCE_PROD: [-2, 4],
  UNIDIRECTIONAL_SEQUENCE_LSTM: [-4, 3],
};

/** Beyond these, one step of an input swings an LSTM's gates, and a few trials bound nothing. */
const GATE_EXPONENTS: Range = [-4, 1];

export const CALIBRATED_SAMPLES = 4;

/** The shape of WHERE's output counts its inputs other than zero, so none may round to that. */
const hasFixedShape = ({ op }: Form) => op !== 'WHERE';

class CaseGraph extends Graph {
  readonly ranges: Range[] = [];
  private draw = seededRandom(0);
  private magnitude = 1;
  private weight = 1;
  private constantSize = 0;
  private notes: string[] = [];

  constructor(private readonly form: Form) {
    super();
  }

  /** A case follows from its seed alone, so it can be built again by itself. */
  addCase(seed: number) {
    this.draw = seededRandom(Math.imul(seed, 2654435761) >>> 0);
    this.magnitude = this.drawMagnitude();
    const isRecurrent = this.form.op === 'UNIDIRECTIONAL_SEQUENCE_LSTM';
    this.weight = 2 ** Math.round(isRecurrent ? -2 : this.between([-20, 20]));
    this.notes = [];
    const { inputs, outputs } = this.subgraph;
    const [firstInput, firstOutput] = [inputs.length, outputs.length];
    this.output(...[this.form.build(this)].flat());
    const from = (first: number, list: number[]) => [...list.keys()].slice(first);
    return {
      seed,
      text: this.notes.join(', '),
      inputs: from(firstInput, inputs),
      outputs: from(firstOutput, outputs),
      isDiscrete: (this.subgraph.tensors[outputs.at(-1)!]!.type ?? 'float32') !== 'float32',
      constant: this.constantSize,
    };
  }

  override input(shape: number[], more?: TensorDescription) {
    const positive = POSITIVE_RANGES.slice(0, hasFixedShape(this.form) ? undefined : 2);
    const ranges = this.form.range ? positive : RANGES;
    const [low, high] = ranges[Math.floor(this.draw() * ranges.length)]!;
    const magnitude = this.draw() < 0.6 ? this.magnitude : this.drawMagnitude();
    const isNegative = this.form.op === 'DIV' && this.draw() < 0.3;
    const range = (isNegative ? [-high, -low] : [low, high]).map((end) => end * magnitude);
    this.ranges.push(range as Range);
    this.notes.push(`input [${range.map((end) => end.toPrecision(3)).join(', ')}]`);
    return super.input(shape, more);
  }

  /** Values of -1, 0 and 1 times a power of two, which every format holds exactly. */
  override random(shape: number[], more?: TensorDescription) {
    const isAdded = shape.length === 1 && this.draw() < 0.8;
    const hasWeights = this.form.spec.bits !== undefined || this.form.spec.mode === 'float16';
    const near = this.magnitude * (hasWeights ? this.weight : 1) * 10 ** this.between([-2, 1]);
    const isRecurrent = this.form.op === 'UNIDIRECTIONAL_SEQUENCE_LSTM';
    const size = isAdded && !isRecurrent ? 2 ** Math.round(Math.log2(near)) : this.weight;
    // int8 holds this share exactly too, and it gives the channels of either end axis unlike scales.
    const odd = this.form.spec.bits === 8 && shape.length > 1 ? 64 / 127 : 1;
    const rowLength = elementCount(shape.slice(1));
    const data = Float32Array.from({ length: elementCount(shape) }, (_, index) => {
      const choice = this.form.isLong ? 1 : this.draw();
      const isOdd = index % 2 === 1 || Math.floor(index / rowLength) % 2 === 1;
      return (choice < 0.1 ? 0 : choice < 0.55 ? -size : size) * (isOdd ? odd : 1);
    });
    this.constantSize = size;
    this.notes.push(`constant ${size.toPrecision(3)}`);
    return this.constant(shape, data, more);
  }

  private between([low, high]: Range) {
    return low + (high - low) * this.draw();
  }

  private drawMagnitude() {
    const { op, spec } = this.form;
    const isFloatLstm = op === 'UNIDIRECTIONAL_SEQUENCE_LSTM' && spec.mode !== 'int8';
    return 10 ** this.between(isFloatLstm ? GATE_EXPONENTS : (EXPONENTS[op] ?? USUAL_EXPONENTS));
  }
}

/** Where a value lies in its range, for each sample. Those after the calibrated ones are harder. */
const PLACES: ((draw: () => number, input: number) => number)[] = [
  ...Array.from({ length: CALIBRATED_SAMPLES }, () => (draw: () => number) => draw()),
  () => 1,
  () => 0,
  (_, input) => input % 2,
  (draw) => 3 * draw() - 1,
];

export async function buildBatch(form: Form, seeds: number[], hasShapes: boolean) {
  const graph = new CaseGraph(form);
  const cases = seeds.map((seed) => graph.addCase(seed));
  const { tensors, inputs } = graph.subgraph;
  // An integer state saturates like an output, and no bound on the output follows from that.
  const hasState = form.spec.mode === 'int8' && /LSTM|SVDF/.test(form.op);
  const samples = PLACES.slice(0, hasState ? CALIBRATED_SAMPLES : undefined).map((place, sample) =>
    cases.flatMap((one) =>
      one.inputs.map((input, nth): NdArray => {
        const draw = seededRandom(Math.imul(one.seed * 64 + sample * 4 + nth, 2246822519) >>> 0);
        const shape = tensors[inputs[input]!]!.shape ?? [];
        const [low, high] = graph.ranges[input]!;
        const data = Float32Array.from({ length: elementCount(shape) }, () => {
          const value = low + (high - low) * place(draw, nth);
          // Beyond its range, a value keeps the sign that the float op needs.
          const least = hasFixedShape(form) ? 0 : low / 4;
          return form.range && value * Math.sign(low) <= least ? low / 4 : value;
        });
        return { type: 'float32', shape, data };
      }),
    ),
  );
  if (!hasShapes) hideShapes(graph);
  return { model: await buildModel({ subgraphs: [graph.subgraph] }), samples, cases };
}

/** As old converters wrote them: only inputs and constants have shapes, so each op reads a copy. */
function hideShapes(graph: Graph) {
  const { tensors, inputs, operators } = graph.subgraph;
  const readers = operators.splice(0);
  const copies = new Map(
    inputs.map((input) => {
      const shape = tensors[input]!.shape ?? [];
      const extents = graph.constant([shape.length], shape, { type: 'int32' });
      return [input, shape.length > 0 ? graph.op('RESHAPE', [input, extents], []) : input];
    }),
  );
  for (const op of readers) {
    op.inputs = op.inputs?.map((input) => copies.get(input as number) ?? input);
    for (const output of op.outputs ?? []) tensors[output as number]!.shape = [];
  }
  operators.push(...readers);
}
