import { inspect, inspectTensor, quantize } from 'bitpress';
import { beforeAll, expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { convNet } from '../../support/models.js';

interface Container {
  system: { uuid: string };
  sections: { offset: number; items: object; bytes: Uint8Array }[];
}

const read = (file: Uint8Array) => judge('container.read', { file }) as Promise<Container>;
let original: Uint8Array;

beforeAll(async () => {
  const sections = [
    { bytes: await convNet(1), modelType: 'tf_lite_embedder' },
    { bytes: Uint8Array.from({ length: 20_001 }, (_, index) => index % 251) },
    { bytes: await convNet(2), modelType: 'tf_lite_prefill_decode' },
    { bytes: await convNet(3), modelType: 'tf_lite_aux' },
  ];
  original = await judge('container.build', { sections });
});

test('each section gets its own recipe, and the rest is copied untouched', async () => {
  const recipe = {
    tf_lite_embedder: 'weight_only_wi8_afp32',
    tf_lite_prefill_decode: 'dynamic_wi8_afp32',
  };
  const [before, after] = [
    await read(original),
    await read((await quantize(original, { recipe })).model),
  ];
  expect(after.system).toEqual({ ...before.system, uuid: after.system.uuid });
  expect(after.sections.map(({ items }) => items)).toEqual(
    before.sections.map(({ items }) => items),
  );
  expect(after.sections.map(({ offset }) => offset % 16384)).toEqual([0, 0, 0, 0]);
  expect(after.sections.map(({ bytes }) => bytes)).toEqual([
    (await quantize(await convNet(1), { recipe: recipe.tf_lite_embedder })).model,
    before.sections[1].bytes,
    (await quantize(await convNet(2), { recipe: recipe.tf_lite_prefill_decode })).model,
    before.sections[3].bytes,
  ]);
});

test('a changed container gets a new id, which follows from its contents', async () => {
  const idUnder = async (recipe: string) =>
    (await read((await quantize(original, { recipe })).model)).system.uuid;
  const ids = [
    (await read(original)).system.uuid,
    await idUnder('float16'),
    await idUnder('dynamic_wi8_afp32'),
  ];
  expect(new Set(ids).size).toBe(3);
  expect(ids[1]).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  expect(await idUnder('float16')).toBe(ids[1]);
});

test('the sections are listed, and any model among them is inspected', async () => {
  expect((await inspect(original)).container).toMatchObject({
    section: 0,
    sections: [
      { dataType: 'TFLiteModel', modelType: 'tf_lite_embedder' },
      { dataType: 'GenericBinaryData', bytes: 20_001 },
      {},
      {},
    ],
  });
  expect(await inspectTensor(original, 1, { section: 2 })).toEqual(
    await inspectTensor(await convNet(2), 1),
  );
  await expect(inspect(original, { section: 1 })).rejects.toThrow(
    'Section 1 is not a model; these are: 0, 2, 3',
  );
});

test.each([20, 200, 20_000])('a container cut at byte %i says so', async (size) => {
  await expect(inspect(original.subarray(0, size))).rejects.toThrow(
    `truncated or damaged: it ends at byte ${size},`,
  );
});

test('a newer major version is refused', async () => {
  await expect(inspect(original.with(8, 2))).rejects.toThrow(/has version 2\./);
});

test('a header that would break when its offsets change is refused', async () => {
  const sections = [{ bytes: await convNet(1), modelType: 'tf_lite_embedder' }];
  const file = Buffer.concat([await judge('container.build', { sections }), new Uint8Array(512)]);
  const follow = (at: number) => at + file.readUInt32LE(at);
  const slot = (table: number, index: number) => table - file.readInt32LE(table) + 4 + 2 * index;
  const field = (table: number, index: number) => table + file.readUInt16LE(slot(table, index));
  const list = follow(field(follow(32), 1));
  const section = follow(follow(field(list, 0)) + 4);

  // The section's type is now the lowest byte of its end offset.
  const [end, type] = [field(section, 2), file[field(section, 3)]];
  file.writeUInt32LE(((file.readUInt32LE(end) + 256) & ~255) + type, end);
  file.writeUInt16LE(end - section, slot(section, 3));
  expect((await inspect(file)).container?.sections[0].dataType).toBe('TFLiteModel');
  await expect(quantize(file, { recipe: 'dynamic_wi8_afp32' })).rejects.toThrow(
    "header is damaged: a section's offsets overlap its other contents",
  );
});
