import {
  buildModel,
  changeInterface,
  checkTarget,
  compress,
  decompress,
  describeModel,
  inspect,
  inspectCompression,
  quantize,
  readLookupTables,
  run,
  validate,
} from 'bitpress';
import { describe, expect, test } from 'vitest';
import { snrDb } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { fewValuedNet, fewValuedSamples, floatNet, integerNet, samplesOf } from './models.js';

const FORMS = ['decode', 'metadata'] as const;
const onMicro = (model, samples, real = false) => judge('micro.run', { model, samples, real });
const utf8 = (text: string) => new TextEncoder().encode(text);
const lutEntry = (tensor: number, lut: object) => ({ subgraph: 0, tensor, compression: [{ lut }] });

describe.each(FORMS)('the %s form', (form) => {
  test.each([1, 2, 3, 4, 5, 6, 7])(
    '%i-bit tables give the plain model’s bytes in TFLite Micro',
    async (bits) => {
      const plain = await fewValuedNet(2 ** bits);
      const { model: bytes, report } = await compress(plain, { bits: 7, form });
      expect(report).toMatchObject({
        lossless: true,
        bytes: bytes.length,
        tensors: [{ indexBits: bits, tables: 1 }],
      });
      expect(bytes.length).toBeLessThan(plain.length / 2);
      expect(await onMicro(bytes, fewValuedSamples)).toEqual(
        await onMicro(plain, fewValuedSamples),
      );
    },
  );

  test('a weight with two readers is stored once and restored once', async () => {
    const plain = await fewValuedNet(4, 2);
    const { model: bytes } = await compress(plain, { bits: 2, form });
    expect(await onMicro(bytes, fewValuedSamples)).toEqual(await onMicro(plain, fewValuedSamples));
    expect((await decompress(bytes)).model.length).toBeLessThan(plain.length * 1.05);
  });

  test('per-channel tables on the first and the last axis match their decompressed twin', async () => {
    const { model: bytes, report } = await compress(await integerNet(), { bits: 3, form });
    expect(report.lossless).toBe(false);
    const { tensors } = await inspectCompression(bytes);
    expect(new Set(tensors.map((tensor) => tensor.axis))).toEqual(new Set([0, 3]));

    const samples = samplesOf(3, 2);
    const twin = (await decompress(bytes)).model;
    expect(await onMicro(bytes, samples)).toEqual(await onMicro(twin, samples));
    expect((await checkTarget(bytes, 'micro')).problems).toEqual([]);
    expect((await checkTarget(bytes, 'litert')).runs).toBe(false);
    expect((await checkTarget(twin, 'litert')).runs).toBe(true);
  });

  test('our interpreter, validation and inspection take it', async () => {
    const plain = await fewValuedNet(8);
    const { model: bytes } = await compress(plain, { bits: 3, form });
    const [[expected]] = await onMicro(bytes, fewValuedSamples);
    const [outputs] = await run(bytes, fewValuedSamples);
    expect(snrDb(expected.data, outputs[0].data)).toBeGreaterThan(100);
    expect((await validate(plain, bytes, fewValuedSamples)).snrDb).toBe(200);
    expect((await inspect(bytes)).bytes).toBe(bytes.length);
  });

  test('the tables and indices shown rebuild the weights', async () => {
    const plain = await fewValuedNet(8);
    const { model: bytes } = await compress(plain, { bits: 3, form });
    const [listed] = (await inspectCompression(bytes)).tensors;
    expect(listed).toMatchObject({
      form,
      name: 'weights',
      indexBits: 3,
      tableLength: 8,
      shape: [64, 64],
    });
    const { tables, indices, values } = await readLookupTables(bytes, listed);
    expect(
      Float32Array.from(indices.data as Uint8Array, (index) => Number(tables.data[index])),
    ).toEqual(values.data);
    const [original] = await judge('litert.tensors', {
      model: plain,
      sample: fewValuedSamples[0],
      indices: [0],
    });
    expect(values.data).toEqual(original.data);
  });
});

describe('lossy compression', () => {
  test('samples lower the output error, which the report states', async () => {
    const model = await integerNet();
    const heldOut = samplesOf(32, 5);
    const flat = async (bytes) =>
      (await onMicro(bytes, heldOut, true)).flatMap(([output]) => [...output.data]);
    const expected = await flat(model);

    const blind = await compress(model, { bits: 3 });
    const steered = await compress(model, { bits: 3, calibration: samplesOf(200, 6) });
    const steeredSnrDb = snrDb(expected, await flat(steered.model));
    expect(steeredSnrDb).toBeGreaterThan(snrDb(expected, await flat(blind.model)) + 1);
    expect(Math.abs(steered.report.validation!.snrDb - steeredSnrDb)).toBeLessThan(2);
    expect(blind.report.warnings.map(({ code }) => code)).toContain('not-validated');
  });

  test.each([0, 24])(
    'three threads give the bytes and the report of one on %i samples',
    async (count) => {
      const model = await integerNet();
      const calibration = count > 0 ? samplesOf(count, 6) : undefined;
      const options = { bits: 3, calibration, allowDegraded: true };
      const alone = await compress(model, { ...options, jobs: 1 });
      expect(alone.report.tensors.filter(({ snrDb }) => snrDb).length).toBeGreaterThan(1);
      expect(await compress(model, { ...options, jobs: 3 })).toEqual(alone);
    },
  );

  test('tensors that would grow are left, with the reason', async () => {
    const { report } = await compress(await integerNet(), { bits: 4 });
    expect(report.skipped.map(({ reason }) => reason)).toContain('its tables would make it larger');
    for (const tensor of report.tensors) expect(tensor.bytes).toBeLessThan(tensor.originalBytes);
  });

  test('nothing to gain is no success', async () => {
    const model = await fewValuedNet(64);
    await expect(compress(model, { bits: 2, lossless: true })).rejects.toMatchObject({
      kind: 'unchanged',
      message: expect.stringContaining('more than 4 distinct values'),
    });
    const { model: bytes } = await compress(model, { bits: 6 });
    await expect(compress(bytes, { bits: 2 })).rejects.toThrow('already compressed');
    await expect(decompress(model)).rejects.toMatchObject({ kind: 'unchanged' });
  });

  test('a misspelt option is refused', async () => {
    const model = await fewValuedNet(64);
    await expect(compress(model, { bits: 2, losless: true })).rejects.toThrow(
      "no option 'losless'",
    );
    await expect(changeInterface(model, { io: 'int8', ouputType: 'uint8' })).rejects.toThrow(
      "no option 'ouputType'",
    );
  });

  test('decompressing warns of the memory plan that it drops', async () => {
    const { model } = await compress(await fewValuedNet(4), { bits: 2 });
    const description = await describeModel(model);
    const plan = { name: 'OfflineMemoryAllocation', bytes: new Uint8Array(12) };
    const { warnings } = await decompress(await buildModel({ ...description, metadata: [plan] }));
    expect(warnings).toMatchObject([{ code: 'stale-metadata' }]);
  });

  test('a result that is not finite is refused', async () => {
    // Clustering joins the 1e-3 with the negative weights near it, so its logarithm is NaN.
    const g = new Graph();
    const values = Array.from({ length: 64 * 64 }, (_, at) => (at % 2 ? 5 : -0.01 - at / 1e6));
    values[0] = 1e-3;
    const y = g.op(
      'FULLY_CONNECTED',
      [g.input([1, 64]), g.constant([64, 64], values), null],
      [1, 64],
    );
    g.output(g.op('LOG', [y], [1, 64]));
    g.output(g.op('TANH', [y], [1, 64]));
    const data = Float32Array.from({ length: 64 }, (_, at) => Number(at === 0));
    const calibration = [[{ shape: [1, 64], data }]];
    await expect(compress(await g.build(), { bits: 1, calibration })).rejects.toMatchObject({
      kind: 'degraded',
      message: expect.stringContaining('NaN or infinity'),
    });
  });
});

describe('TFLite Micro’s spec and files', () => {
  const SPEC =
    'tensors:\n  - subgraph: 0\n    tensor: 0\n    compression:\n      - lut:\n          index_bitwidth: 3\n          per_tensor:\n';

  test.each([
    ['as its tool writes it', SPEC],
    ['with a byte-order mark and CRLF', `\uFEFF${SPEC.replaceAll('\n', '\r\n')}`],
    [
      'in flow style, without a mode',
      'tensors: [{subgraph: 0, tensor: 0, compression: [{lut: {index_bitwidth: 3}}]}]',
    ],
  ])('a spec is read %s', async (_, text) => {
    const { report } = await compress(await fewValuedNet(8), { spec: utf8(text) });
    expect(report).toMatchObject({ lossless: true, tensors: [{ name: 'weights', indexBits: 3 }] });
  });

  test.each([
    [
      [lutEntry(99, { index_bitwidth: 3 })],
      'tensor 99 of subgraph 0, which the model does not have',
    ],
    [[lutEntry(1, { index_bitwidth: 3 })], 'not a constant'],
    [[lutEntry(0, { index_bitwidth: 8 })], '1 to 7 bits, not 8'],
    [[lutEntry(0, { bitwidth: 3 })], "Entry 1 of the spec, under lut, has 'bitwidth'"],
    [[lutEntry(0, { index_bitwidth: 3 }), lutEntry(0, { index_bitwidth: 4 })], 'lists it twice'],
    [[], 'lists no tensors'],
  ])('a wrong spec is refused: %#', async (tensors, message) => {
    await expect(compress(await fewValuedNet(8), { spec: { tensors } as any })).rejects.toThrow(
      message,
    );
  });

  test.each([
    ['per_tensor:', true],
    ['per_channel: {axis: 0}', false],
    ['per_channel: {axis: 1}', false],
  ])(
    'its tool’s output with %s is decoded, and the check says whether the runtime agrees',
    async (mode, agrees) => {
      const plain = await fewValuedNet(64);
      const spec = SPEC.replace('per_tensor:', mode).replace('3', '6');
      const theirs = await judge('micro.compress', { model: plain, spec_yaml: spec });
      const [[expected]] = await onMicro(plain, fewValuedSamples);
      expect(await onMicro((await decompress(theirs)).model, fewValuedSamples)).toEqual([
        [expected],
      ]);

      const [[actual]] = await onMicro(theirs, fewValuedSamples);
      expect(snrDb(expected.data, actual.data) === Infinity).toBe(agrees);
      expect((await checkTarget(theirs, 'micro')).runs).toBe(agrees);
    },
  );
});

describe('damaged compression', () => {
  async function damaged(form, bufferOf, change) {
    const { model: bytes } = await compress(await fewValuedNet(8), { bits: 3, form });
    const description = await describeModel(bytes);
    const index = bufferOf((await inspectCompression(bytes)).tensors[0], description);
    description.buffers![index] = change(
      Buffer.from(description.buffers![index] as string, 'base64'),
    );
    return buildModel(description);
  }
  const values = (tensor) => tensor.valueBuffer;
  const metadata = (_, description) => description.metadata.at(-1).buffer;
  const withByte = (position, value) => (bytes) => bytes.fill(value, position, position + 1);

  test.each([
    [
      'decode',
      values,
      withByte(6, 5),
      /'weights' cannot be read: element \d+ has index [567], past its table of 5/,
    ],
    ['decode', values, withByte(5, 0xf0), /index width is 0 bits/],
    ['decode', values, withByte(0, 1), /Huffman codes/],
    ['decode', values, withByte(6, 9), /do not hold 1 tables of 9 entries/],
    ['metadata', values, (bytes) => bytes.subarray(0, 20), /past its table of 5 entries/],
    ['metadata', metadata, (bytes) => bytes.fill(0xff), /COMPRESSION_METADATA is damaged/],
  ])('is named: %s %#', async (form, bufferOf, change, message) => {
    const model = await damaged(form, bufferOf, change);
    await expect(decompress(model)).rejects.toThrow(message);
    await expect(inspectCompression(model)).rejects.toThrow(message);
    await expect(run(model, fewValuedSamples)).rejects.toThrow(message);
  });
});

test.each(['dynamic_wi8_afp32', 'dynamic_wi4_afp32'])(
  'a %s result, which TFLite Micro cannot run, is compressed only by force',
  async (recipe) => {
    const { model } = await quantize(await floatNet(), { recipe, allowDegraded: true });
    const options = { bits: 2, allowDegraded: true };
    await expect(compress(model, options)).rejects.toMatchObject({
      kind: 'unsupported',
      message: expect.stringMatching(/^Only TFLite Micro reads compressed models.*--force/),
    });
    const forced = await compress(model, { ...options, force: true });
    await expect(
      judge('micro.run', { model: forced.model, samples: samplesOf(1, 2) }),
    ).rejects.toThrow();
  },
);
