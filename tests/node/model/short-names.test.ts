import { checkTarget, compress, inspect, inspectTensor, quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { Graph } from '../../support/models.js';

const modulePath = (block: number, leaf: string) =>
  [
    'timm.models.vision_transformer.VisionTransformer',
    'torch.nn.modules.container.Sequential_blocks',
    `timm.models.vision_transformer.Block_${block}`,
    `torch.nn.modules.linear.Linear_${leaf}`,
  ].join('/');

/** A chain of dense layers whose outputs have these names. */
function chain(names: string[]) {
  const g = new Graph();
  let x = g.input([1, 64], { name: 'x' });
  for (const name of names)
    x = g.op('FULLY_CONNECTED', [x, g.random([64, 64])], { name, shape: [1, 64] });
  return g.output(x).build();
}

async function shortNamesOf(model: Uint8Array) {
  const [{ tensors, operators }] = (await inspect(model)).subgraphs;
  return operators
    .filter(({ op }) => op === 'FULLY_CONNECTED')
    .map(({ outputs }) => tensors[outputs[0]].shortName);
}

test('long names become their place in the network, and keep it when quantized', async () => {
  const keras = `${'outer_model/'.repeat(8)}dense_7`;
  const model = await chain([
    'dense/BiasAdd;dense/MatMul',
    `${modulePath(0, 'qkv')};`,
    `${modulePath(11, 'fc_1')};2`,
    `${modulePath(3, 'fc')};${modulePath(3, 'act')};`,
    `${modulePath(3, 'fc')};${modulePath(3, 'drop')};`,
    `${keras}/Relu;${keras}/BiasAdd`,
    'é'.repeat(200),
  ]);
  const names = await shortNamesOf(model);
  expect(names).toEqual([
    'dense/BiasAdd;dense/MatMul',
    'blocks.0.qkv',
    'blocks.11.fc_1;2',
    expect.stringMatching(/^blocks\.3\.fc~\w{4}$/),
    expect.stringMatching(/^blocks\.3\.fc~\w{4}$/),
    expect.stringMatching(/^\.\.\..{40,50}\/dense_7\/Relu~\w{4}$/),
    expect.stringMatching(/^\.\.\.é{28}~\w{4}$/),
  ]);
  expect(new Set(names).size).toBe(names.length);
  const result = await quantize(model, { recipe: 'weight_only_wi8_afp32', allowDegraded: true });
  expect(await shortNamesOf(result.model)).toEqual(names);
});

test('names that would be alike are numbered, and a short one keeps its own', async () => {
  const model = await chain([`${modulePath(0, 'a')};`, 'blocks.0.a', 'b', 'b', 'b#2']);
  expect(await shortNamesOf(model)).toEqual(['blocks.0.a#2', 'blocks.0.a', 'b', 'b#3', 'b#2']);
});

test('a tensor is found by its short name, and a problem gives both names', async () => {
  const name = `${modulePath(0, 'qkv')};`;
  const model = await chain([name]);
  expect((await inspectTensor(model, 'blocks.0.qkv')).name).toBe(name);
  expect((await checkTarget(model, { integerOnly: true })).problems).toMatchObject([
    { subject: "op 0 (FULLY_CONNECTED 'blocks.0.qkv')", name },
  ]);
});

test('errors and the report of `compress` use short names', async () => {
  const name = `${modulePath(0, 'qkv')};`;
  const withWeights = (values: number[]) => {
    const g = new Graph();
    const weights = g.constant([64, 64], values, { name });
    return g.output(g.op('FULLY_CONNECTED', [g.input([1, 64]), weights], [1, 64])).build();
  };
  const values = Array.from({ length: 64 * 64 }, (_, at) => at % 3);
  const { report } = await compress(await withWeights(values), { bits: 2 });
  expect(report.tensors).toMatchObject([{ name, shortName: 'blocks.0.qkv' }]);
  await expect(
    quantize(await withWeights(values.with(7, NaN)), { recipe: 'dynamic_wi8_afp32' }),
  ).rejects.toThrow("'blocks.0.qkv'");
});
