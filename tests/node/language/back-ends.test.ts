// What LiteRT-LM asks of a container: its ports as they were, and forms that its GPU back end reads.
import { describeModel, quantize, type QuantizeOptions, type Report } from 'bitpress';
import { expect, test } from 'vitest';
import { expectRefusal } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import { languageContainer, prose, tokenWindows } from '../../support/language-models.ts';

const original = await languageContainer({ starts: 'scalar', layers: 1 });
const calibration = tokenWindows(4, 32);
const continuation = (file: Uint8Array, onGpu: boolean): Promise<string> =>
  judge('language.run', { file, prompt: prose(6), count: 2, onGpu });
const formsOf = ({ sections }: Report) =>
  new Set(
    sections![0].report.layers.flatMap(({ weights }) =>
      weights ? `${weights.type} ${weights.blockSize ?? weights.granularity}` : [],
    ),
  );

test.each<[string, QuantizeOptions, string[]]>([
  ['the default', {}, ['int8 channel']],
  // Most rows are 64 long.
  ['blocks of 64', { recipe: 'dynamic_wi4b64_afp32' }, ['int4 64', 'int4 channel']],
  ['blocks for the GPU', { recipe: 'dynamic_wi4b32_afp32', target: 'gpu' }, ['int4 32']],
  ['weight-only for the GPU', { recipe: 'weight_only_wi8_afp32', target: 'gpu' }, ['int8 channel']],
])('the GPU back end runs %s', async (_, options, forms) => {
  const { model, report } = await quantize(original, { ...options, allowDegraded: true });
  expect(formsOf(report)).toEqual(new Set(forms));
  expect(await continuation(model, true)).toBe(await continuation(model, false));
});

test('where int8 is not enough, the default goes on to float16 with an int8 table', async () => {
  const sensitive = await languageContainer({ starts: 'scalar', layers: 1, logitDeviation: 100 });
  const { model, report } = await quantize(sensitive, { allowDegraded: true });
  expect(report.auto!.candidates.map(({ name }) => name)).toEqual(['dynamic', 'float16']);
  expect(formsOf(report)).toEqual(new Set(['float16 tensor', 'int8 channel']));
  expect(await continuation(model, true)).toBe(await continuation(model, false));
});

test('the GPU target refuses a float table, on which that back end crashes', async () => {
  const result = quantize(original, { recipe: 'float16', target: 'gpu' });
  await expectRefusal(result, 'unsupported', /reads only integer tables/);
});

test('a static recipe leaves the ports as they are, and other types are refused', async () => {
  const portsOf = async (file: Uint8Array) => {
    const { sections } = await judge('container.read', { file });
    const { subgraphs, signatures } = await describeModel(sections.at(-1).bytes as Uint8Array);
    return signatures!.flatMap(({ subgraph = 0, inputs, outputs }) =>
      [...inputs, ...outputs].map(({ name, tensor }) => [
        name,
        subgraphs[subgraph].tensors[Number(tensor)].type,
      ]),
    );
  };
  const options = { recipe: 'static_wi8_ai8', calibration, allowDegraded: true };
  const { model, report } = await quantize(original, options);
  expect(report.precisions.int8).toBeGreaterThan(20);
  expect(await portsOf(model)).toEqual(await portsOf(original));
  expect(await continuation(model, false)).not.toBe('');
  const withIntegers = quantize(original, { ...options, io: 'int8' });
  await expectRefusal(withIntegers, 'bad-argument', /must keep their types/);
});

test('the report says when the reference was int8', async () => {
  const { model } = await quantize(original, { recipe: 'dynamic_wi8_afp32' });
  const options = { recipe: 'dynamic_wi4b32_afp32', calibration, allowDegraded: true };
  const { warnings } = (await quantize(model, options)).report;
  expect(warnings.find(({ code }) => code === 'weights-were-quantized')!.message).toMatch(
    /compares with this int8 model/,
  );
});
