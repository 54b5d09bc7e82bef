import { quantize, type QuantizeOptions } from 'bitpress';
import { expect, test } from 'vitest';

import { judge } from '../../support/judge.mjs';
import { convNet } from '../../support/models.js';
import { model } from '../../support/tiny-models.js';

const sections = [
  { bytes: await convNet(1), modelType: 'tf_lite_embedder' },
  { bytes: Uint8Array.of(1, 2, 3) },
  { bytes: await convNet(2), modelType: 'tf_lite_prefill_decode' },
  { bytes: await model((g) => g.op('SIN', [g.input([8])], [8])), modelType: 'tf_lite_aux' },
];
const container = (await judge('container.build', { sections })) as Uint8Array;

test('each model of a .litertlm file follows its own recipe', async () => {
  const recipe = {
    tf_lite_embedder: 'float16',
    default: 'dynamic_wi8_afp32',
  } as QuantizeOptions['recipe'];
  const { model: file, report } = await quantize(container, { recipe });
  const written = (await judge('container.read', { file })) as {
    sections: { bytes: Uint8Array }[];
  };
  expect(written.sections.map(({ bytes }) => bytes)).toEqual([
    (await quantize(sections[0]!.bytes, { recipe: 'float16' })).model,
    sections[1]!.bytes,
    (await quantize(sections[2]!.bytes, { recipe: 'dynamic_wi8_afp32' })).model,
    sections[3]!.bytes,
  ]);
  expect(report).toMatchObject({
    bytes: file.length,
    sections: [{ index: 0 }, { index: 2 }],
    warnings: [{ code: 'section-unchanged' }],
  });
});

test('a container in which nothing would change is refused', async () => {
  const recipe = { tf_lite_aux: 'dynamic_wi8_afp32' } as QuantizeOptions['recipe'];
  await expect(quantize(container, { recipe })).rejects.toMatchObject({ kind: 'unchanged' });
});
