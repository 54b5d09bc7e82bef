// A model that was compiled for an NPU keeps its code behind the flatbuffer, where no buffer is.
import {
  buildModel,
  checkTarget,
  compress,
  describeModel,
  exportFirmware,
  inspect,
  quantize,
} from 'bitpress';
import { expect, test } from 'vitest';
import { Graph } from '../../support/models.js';

const KEY = 'bytecode_offset';

async function compiledModel() {
  const g = new Graph();
  const hidden = g.op('FULLY_CONNECTED', [g.input([1, 64]), g.random([64, 64])], [1, 64]);
  const description = await describeModel(await g.output(g.op('TANH', [hidden], [1, 64])).build());
  // The writer refuses the real key, so it goes in afterwards.
  const standIn = KEY.toUpperCase();
  Object.assign(description.subgraphs[0].operators![1], {
    op: 'CUSTOM',
    customCode: 'DISPATCH_OP',
    customOptions: Buffer.from(`bytecode_size\0${standIn}\0`).toString('base64'),
  });
  const model = Buffer.from(await buildModel(description));
  model.write(KEY, model.indexOf(standIn));
  return new Uint8Array(Buffer.concat([model, Buffer.alloc(4096, 7)]));
}

test.each<[string, (model: Uint8Array) => Promise<unknown>]>([
  ['the default recipe', (model) => quantize(model)],
  ['a named recipe', (model) => quantize(model, { recipe: 'float16', allowDegraded: true })],
  ['compress', (model) => compress(model, { bits: 4, allowDegraded: true })],
  ['firmware', (model) => exportFirmware(model, { force: true })],
  ['a description', async (model) => buildModel(await describeModel(model))],
])('%s refuses to lose the code', async (_, rewrite) => {
  await expect(rewrite(await compiledModel())).rejects.toMatchObject({
    kind: 'unsupported',
    message: expect.stringContaining('compiled for an NPU'),
  });
});

test('it can still be inspected and checked', async () => {
  const model = await compiledModel();
  expect((await inspect(model)).subgraphs[0].operators[1].custom).toBeTruthy();
  expect((await checkTarget(model, 'micro')).problems).toMatchObject([{ code: 'missing-op' }]);
});
