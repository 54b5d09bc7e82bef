import { buildModel, describeModel, inspectTensor, quantize } from 'bitpress';
import { expect, test } from 'vitest';

import { judge } from '../../support/judge.mjs';
import { decoder, tokenWindows } from '../../support/language-models.js';

const MAIN = 'tf_lite_prefill_decode';

/** The model without its matrices, and the bytes that it refers to in their place. */
async function withExternalWeights(model: Uint8Array, packing?: string) {
  const description = await describeModel(model);
  const buffers = (description.buffers as string[]).map((text) => Buffer.from(text, 'base64'));
  const matrices = description.subgraphs
    .flatMap(({ tensors }) => tensors)
    .filter(({ buffer, shape }) => buffer && shape?.length === 2 && buffers[buffer]!.length > 1024);
  const moved = [...new Set(matrices.map(({ buffer }) => buffer!))];
  let offset = 0;
  description.externalBufferGroups = ['tflite_weights'];
  description.externalBuffers = moved.map((id) => {
    const { length } = buffers[id]!;
    return { id, group: 0, offset: (offset += length) - length, length, packing };
  });
  for (const tensor of matrices) [tensor.externalBuffer, tensor.buffer] = [tensor.buffer, 0];
  const weights = Buffer.concat(moved.map((id) => buffers[id]!));
  for (const id of moved) buffers[id] = Buffer.alloc(0);
  const sections = [
    { bytes: await buildModel({ ...description, buffers }), modelType: MAIN },
    { bytes: weights, weightsOf: MAIN },
    { bytes: Uint8Array.of(1, 2, 3) },
  ];
  return judge('container.build', { sections }) as Promise<Uint8Array>;
}

const plain = await decoder();

test('weights in a section of their own are quantized, and that section goes', async () => {
  const container = await withExternalWeights(plain);
  const options = { recipe: 'dynamic_wi8_afp32', calibration: tokenWindows(8, 32) };
  const { model: file, report } = await quantize(container, options);
  const { sections } = (await judge('container.read', { file })) as {
    sections: { bytes: Uint8Array }[];
  };
  expect(sections.map(({ bytes }) => bytes)).toEqual([
    (await quantize(plain, options)).model,
    Uint8Array.of(1, 2, 3),
  ]);
  expect(report.warnings).toEqual([]);
  const { name } = (await describeModel(plain)).subgraphs[0]!.tensors.find(
    ({ buffer, shape }) => buffer && shape?.length === 2,
  )!;
  expect((await inspectTensor(container, name!)).values).toEqual(
    (await inspectTensor(plain, name!)).values,
  );
});

test('weights that are packed for an accelerator are refused by that name', async () => {
  await expect(quantize(await withExternalWeights(plain, 'tiled'))).rejects.toThrow(
    "packed as 'tiled'",
  );
});
