import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { compress, exportFirmware, quantize } from 'bitpress';
import { expect, test } from 'vitest';
import { folderWith } from '../../support/data.js';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { floatNet, integerNet, samplesOf } from './models.js';

/** Builds the files with a `main` and gives what that prints. */
function compileAndRun(files, compiler: string, flags: string[], main: string) {
  const texts = Object.fromEntries(files.map(({ name, text }) => [name, text]));
  const folder = folderWith({ ...texts, 'main.c': main });
  const sources = [
    'main.c',
    ...files.map(({ name }) => name).filter((name) => name.endsWith('.c')),
  ];
  const strict = ['-Wall', '-Wextra', '-Werror', '-pedantic', '-I.'];
  execFileSync(
    join(process.env.BITPRESS_TOOLS!, compiler),
    [...strict, ...flags, ...sources, '-o', 'main'],
    { cwd: folder, stdio: 'pipe' },
  );
  return execFileSync(join(folder, 'main'), { maxBuffer: 1 << 24 });
}

const CPP = ['-std=c++17', '-xc++'];
const microHeader = (name: string, text: string) => ({
  name: `tensorflow/lite/micro/${name}.h`,
  text,
});

/** A resolver that has only these methods, and prints each that is called. */
const resolverHeader = (methods: string[]) =>
  microHeader(
    'micro_mutable_op_resolver',
    `#include <stdio.h>
      enum TfLiteStatus { kTfLiteOk, kTfLiteError };
      #define TF_LITE_ENSURE_STATUS(call) if ((call) != kTfLiteOk) return kTfLiteError
      namespace tflite { template <int Room> struct MicroMutableOpResolver {
        int room = Room;
        ${methods.map((name) => `TfLiteStatus ${name}() { puts("${name}"); --room; return kTfLiteOk; }`).join('\n')}
      }; }`,
  );

test('the C array is aligned and holds the model, and the scales are exact', async () => {
  const model = await integerNet();
  const firmware = await exportFirmware(model, { name: 'net' });
  const printed = compileAndRun(
    firmware.files,
    'clang',
    ['-std=c11'],
    `
    #include <stdint.h>
    #include <stdio.h>
    #include "net.h"
    int main(void) {
      const float scaling[] = {NET_INPUT_0_SCALE, NET_INPUT_0_ZERO_POINT, NET_OUTPUT_0_ELEMENTS};
      fwrite(scaling, sizeof scaling, 1, stdout);
      fwrite(net_data, NET_DATA_BYTES, 1, stdout);
      return (uintptr_t)net_data % 16;
    }
  `,
  );
  const [{ scale, zeroPoint }] = firmware.inputs;
  expect(scale).toBeCloseTo(1 / 255, 4);
  expect([0, 4, 8].map((offset) => printed.readFloatLE(offset))).toEqual([scale, zeroPoint, 16]);
  const samples = samplesOf(2, 1);
  const compiled = new Uint8Array(printed.subarray(12));
  expect(await judge('micro.run', { model: compiled, samples })).toEqual(
    await judge('micro.run', { model, samples }),
  );
});

test('the resolver registers exactly the ops used', async () => {
  const { model: bytes } = await compress(await integerNet(), { bits: 3 });
  const { files } = await exportFirmware(bytes);
  const methods = ['AddConv2D', 'AddDepthwiseConv2D', 'AddFullyConnected', 'AddDecode'];
  const main = `#include "model.h"
    #include "model_ops.h"
    int main() { model_ops::Resolver resolver; return model_ops::Register(resolver) || resolver.room || !model_data[4]; }`;
  const printed = compileAndRun([...files, resolverHeader(methods)], 'clang++', CPP, main);
  expect(printed.toString().trim().split('\n')).toEqual(methods);
});

test('a model with state gets room for its variables', async () => {
  const g = new Graph(1);
  const handle = (name: string) =>
    g.op('VAR_HANDLE', [], { shape: [], type: 'resource' }, { shared_name: name });
  const input = g.input([1, 64]);
  for (const name of ['a', 'b']) g.ops('ASSIGN_VARIABLE', [handle(name), input], []);
  g.output(g.op('READ_VARIABLE', [handle('a')], [1, 64]));
  const { files, model, arena } = await exportFirmware(await g.build());
  const methods = ['AddAssignVariable', 'AddReadVariable', 'AddVarHandle'];
  const headers = [
    resolverHeader(methods),
    microHeader('micro_allocator', 'namespace tflite { struct MicroAllocator; }'),
    microHeader(
      'micro_resource_variable',
      `namespace tflite { struct MicroResourceVariables {
        static MicroResourceVariables* Create(MicroAllocator*, int count) { printf("%d", count); return nullptr; }
      }; }`,
    ),
  ];
  const main = '#include "model_ops.h"\nint main() { model_ops::Variables(nullptr); }';
  expect(compileAndRun([...files, ...headers], 'clang++', CPP, main).toString()).toBe('2');
  expect(await judge('micro_probe.runs', { model, arena_bytes: arena.bytes })).toBe(true);
});

test('the metadata form compiles only with USE_TFLM_COMPRESSION', async () => {
  const { model } = await compress(await integerNet(), { bits: 3, form: 'metadata' });
  const { files } = await exportFirmware(model);
  const all = [...files, resolverHeader(['AddConv2D', 'AddDepthwiseConv2D', 'AddFullyConnected'])];
  const main = '#include "model_ops.h"\nint main() { puts("built"); }';
  expect(() => compileAndRun(all, 'clang++', CPP, main)).toThrow('define USE_TFLM_COMPRESSION');
  const flags = [...CPP, '-DUSE_TFLM_COMPRESSION'];
  expect(compileAndRun(all, 'clang++', flags, main).toString()).toBe('built\n');
});

test('names stay text', async () => {
  const name = '"*/ \\\n#error escaped ??/\n模型';
  const g = new Graph(1);
  g.output(g.op('RELU', [g.input([1, 4], { name })], [1, 4]));
  const { files } = await exportFirmware(await g.build(), { name: '../3 "net"*/' });
  expect(files.map((file) => file.name)).toEqual([
    'model_3_net.h',
    'model_3_net.c',
    'model_3_net_ops.h',
  ]);
  const main =
    '#include <stdio.h>\n#include "model_3_net.h"\nint main(void) { fputs(MODEL_3_NET_INPUT_0_NAME, stdout); }';
  expect(compileAndRun(files, 'clang', ['-std=c11'], main).toString()).toBe(name);
});

test.each(['plain', 'decode', 'metadata'] as const)(
  'a stripped %s model is smaller and computes the same',
  async (form) => {
    const plain = await integerNet();
    const model = form === 'plain' ? plain : (await compress(plain, { bits: 3, form })).model;
    const stripped = await exportFirmware(model, { strip: true });
    expect(stripped.model.length).toBeLessThan(model.length - 200);
    expect(stripped.inputs[0].name).not.toBe('');
    const samples = samplesOf(2, 1);
    expect(await judge('micro.run', { model: stripped.model, samples })).toEqual(
      await judge('micro.run', { model, samples }),
    );
  },
);

test.each([
  ['float', floatNet],
  ['int8', integerNet],
  ['16x8', () => integerNet('static_wi8_ai16')],
  ['int4', () => integerNet('static_wi4_ai8')],
  ['compressed', async () => (await compress(await integerNet(), { bits: 3 })).model],
  [
    'compressed in the metadata form',
    async () => (await compress(await integerNet(), { bits: 3, form: 'metadata' })).model,
  ],
])(
  'the arena estimate of a %s model is enough, and at most a quarter too much',
  async (_, build) => {
    const { model, arena } = await exportFirmware(await build());
    const need = await judge('micro_probe.arena_need', { model, guess: arena.bytes });
    expect(arena.bytes).toBeGreaterThanOrEqual(need);
    expect(arena.bytes).toBeLessThanOrEqual(need * 1.25);
  },
);

test('a model that the device cannot run is refused unless forced', async () => {
  const hybrid = (await quantize(await floatNet(), { recipe: 'dynamic_wi8_afp32' })).model;
  await expect(exportFirmware(hybrid)).rejects.toThrow(
    /would not run on the device.*float32 inputs and int8 weights/,
  );

  const g = new Graph(1);
  g.output(g.op('GELU', [g.input([1, 4])], [1, 4]));
  const { files, ops } = await exportFirmware(await g.build(), { force: true });
  expect(ops).toEqual([{ name: 'GELU' }]);
  expect(files[2].text).toContain('kOwnOps[] = {"GELU"}');
});
