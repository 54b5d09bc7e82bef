// Inputs for which the samples hold one value throughout.
import { calibrate, quantize, validate, type Report } from 'bitpress';
import { expect, test } from 'vitest';
import { randomArray, seededRandom } from '../../support/arrays.mjs';
import { expectRefusal } from '../../support/data.ts';
import { convNet, Graph } from '../../support/models.ts';

const SHAPE = [1, 8];
const x = randomArray([64, 8], seededRandom(1), 0, 1);
const zeros = { ...x, data: x.data.map(() => 0) };
const INT8 = { recipe: 'static_wi8_ai8', runtimeCheck: false };

/** Its state is x plus 0.8 of the state before, and so settles far above any x. */
function streamingModel(input: string, output: string) {
  const graph = new Graph(1);
  const [fresh, state] = ['x', input].map((name) => graph.input(SHAPE, { name }));
  const faded = graph.op('MUL', [state, graph.constant([1], [0.8])], SHAPE);
  const next = graph.op('ADD', [fresh, faded], { shape: SHAPE, name: output });
  graph.output(graph.op('MUL', [next, next], { shape: SHAPE, name: 'y' }));
  return graph.output(next).build();
}

const isLinked = ({ warnings }: Pick<Report, 'warnings'>) =>
  warnings.some(({ code }) => code === 'state-linked');

test.each([
  ['state_in', 'state_out'],
  ['input_state_1', 'output_state_1'],
  ['hidden', 'newHidden'],
  ['past_key', 'present_key'],
])('%s is fed from %s as if they were linked', async (input, output) => {
  const [model, calibration] = [await streamingModel(input, output), { x, [input]: zeros }];
  const links = [{ input, output }];
  const found = await quantize(model, { ...INT8, calibration });
  expect(isLinked(found.report)).toBe(true);
  expect(found.model).toEqual((await quantize(model, { ...INT8, calibration, links })).model);
  expect(found.report.inputs[1].scale).toBe(found.report.outputs[1].scale);

  const { statistics } = await calibrate(model, calibration);
  expect([statistics.model_qsvs[input].max].flat(2)[0]).toBeGreaterThan(2);
  const { snrDb } = await validate(model, found.model, calibration, { links });
  expect((await validate(model, found.model, calibration)).snrDb).toBe(snrDb);
});

test.each([
  ['the samples hold a state', 'state_in', 'state_out', x, {}],
  ['each sample starts afresh', 'state_in', 'state_out', zeros, { keepState: false }],
  ['the names only count', 'input_1', 'output_1', zeros, {}],
  ['the names differ', 'offset', 'state_out', zeros, {}],
])('nothing is linked where %s', async (_, input, output, state, options) => {
  const model = await streamingModel(input, output);
  const result = await calibrate(model, { x, [input]: state }, options);
  expect(isLinked(result)).toBe(false);
  expect([result.statistics.model_qsvs[input].max].flat(2)[0]).toBeLessThanOrEqual(1);
});

test.each([
  ['auto', 0],
  ['static_wi8_ai8', 0.5],
])('under %s, samples whose only input is always %d are refused', async (recipe, value) => {
  const calibration = Array.from({ length: 64 }, () => new Float32Array(192).fill(value));
  const job = quantize(await convNet(1), { recipe, calibration });
  await expectRefusal(job, 'bad-data', /throughout all 64 samples/);
});
