// Both tools quantize the peer's test models with the same recipes and statistics. Every operand
// must be encoded alike, or differ in a way that docs/coming-from-aeq.md lists.
import { alignQuantStats, quantize, updateQuantStats, type Statistics } from 'bitpress';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { snrDb } from '../support/arrays.mjs';
import { corpus, modelNames } from '../support/corpus.mjs';
import { judge } from '../support/judge.mjs';
import { dynamic, rule, weightOnly } from '../support/rules.js';

interface Difference {
  subgraph: number;
  position: number;
  op: string;
  role: string;
  what: string;
  ours: number | string;
  theirs: number | string;
  type: string;
  constant: boolean;
  /** What the float model holds there. */
  original: string;
  unread: boolean;
}

const folder = join(corpus, 'models', 'aeq');
const models = modelNames(folder);

const minMaxFiles = readdirSync(join(corpus, 'recipes'))
  .filter((name) => !/hadamard|litertlm/.test(name))
  .map((name) => join(corpus, 'recipes', name));
const named = `weight_only_wi8_afp32 weight_only_wi4_afp32 dynamic_wi4_afp32 dynamic_wi2c_afp32
  dynamic_wi4b32_afp32 dynamic_wi2b64_afp32`.split(/\s+/);
const ownFiles = ['static_wi4_ai8', 'static_wi4_ai16', 'float16'].map((name) =>
  join(import.meta.dirname, '..', '..', 'recipes', `${name}.json`),
);
const recipes = [...minMaxFiles, ...named, ...ownFiles];

const WEIGHTED = /CONV|FULLY_CONNECTED|BATCH_MATMUL|EMBEDDING/;
const SMALLEST_NORMAL_FLOAT16 = 2 ** -14;

/** Each cause, with the differences that it explains. `all` are those of the same case. */
const DELIBERATE: Record<string, (d: Difference, all: Difference[]) => boolean> = {
  'weights that were integers already': (d, all) =>
    all.some(
      (w) => w.position === d.position && w.subgraph === d.subgraph && /^U?INT8$/.test(w.original),
    ),
  'static BATCH_MATMUL per tensor': (d) =>
    d.op === 'BATCH_MATMUL' && d.what === 'granularity' && d.ours === 1,
  'constant left operand of BATCH_MATMUL': (d) =>
    d.op === 'BATCH_MATMUL' && d.role === 'input 0' && d.constant,
  // The same range about zero takes a scale of up to twice the size. Earlier ops may share it.
  // What comes from a SOFTMAX leaves that op's fixed scale for its own range.
  'zero point 0 for the right operand of BATCH_MATMUL': (d, all) =>
    d.what === 'scale' &&
    (Math.abs(Number(d.ours) / Number(d.theirs) - 1.5) < 0.51 || d.theirs === 1 / 256) &&
    all.some((o) => o.op === 'BATCH_MATMUL' && o.role === 'input 1' && o.ours === d.ours),
  'more forms of EMBEDDING_LOOKUP': (d, all) =>
    (d.op === 'EMBEDDING_LOOKUP' && d.theirs === 'FLOAT32') ||
    (d.op === 'OUTPUT' && all.some((other) => other.op === 'EMBEDDING_LOOKUP')),
  'float16 BATCH_MATMUL': (d) => d.op === 'BATCH_MATMUL' && d.ours === 'FLOAT16',
  'float16 bias of a convolution': (d) =>
    /^(DEPTHWISE_)?CONV_2D$/.test(d.op) && d.role === 'input 2' && d.ours === 'FLOAT16',
  'no op to quantize, so refused': (d, all) =>
    d.ours === d.original && all.every((other) => other.position < 0 && other.ours === 'FLOAT32'),
  'int2 blocks per channel': (d) =>
    d.what === 'granularity' && d.type === 'INT2' && d.op === 'FULLY_CONNECTED',
  'DIV left in float': (d) => d.op === 'DIV' && d.ours === 'FLOAT32',
  'other large constants in float16': (d) =>
    d.constant && d.ours === 'FLOAT16' && d.theirs === 'FLOAT32' && !WEIGHTED.test(d.op),
  'GATHER tables in int8': (d) =>
    d.op.startsWith('GATHER') && d.ours === 'INT8' && d.theirs === 'FLOAT32',
  'one scale for equal operands': (d) => /^(NOT_)?EQUAL$/.test(d.op) && d.what === 'scale',
  'int16 equality or sum left in float': (d, all) =>
    d.ours === 'FLOAT32' &&
    d.theirs === 'INT16' &&
    all.every(({ op }) => /^(INPUT|OUTPUT|SUM|(NOT_)?EQUAL)$/.test(op)),
  'unread input quantized': (d) => d.op === 'INPUT' && d.unread,
  'usable scale for a constant activation': (d) =>
    d.what === 'scale' && !d.constant && Number(d.theirs) < 1e-11,
  'normal block scale': (d) => d.ours === SMALLEST_NORMAL_FLOAT16 && Number(d.theirs) < d.ours,
  'sentinel takes the lowest code': (d) => d.ours === '0080' && d.theirs === '0180',
};

const failed = (error: Error) => error;

test('min/max recipes give the peer’s bytes, scales and zero points', async () => {
  const counts: Record<string, number> = {};
  const count = (key: string, amount = 1) => (counts[key] = (counts[key] ?? 0) + amount);
  const unexplained: unknown[] = [];
  const neverVaried = new Set<string>();

  for (const name of models) {
    const model = join(folder, name);
    const statistics = await judge('peer.calibrate', { model });
    for (const recipe of recipes) {
      count('cases');
      const options = {
        recipe,
        statistics: new TextEncoder().encode(statistics),
        allowDegraded: true,
        runtimeCheck: false,
      };
      const [theirs, ours] = await Promise.all([
        judge('peer.quantize', { model, recipe, statistics }).catch(failed),
        quantize(model, options).catch(failed),
      ]);
      if (ours instanceof Error && ours.message.includes('throughout all 4 samples')) {
        neverVaried.add(name);
      } else if (ours instanceof Error && !('kind' in ours && ours.kind === 'unchanged')) {
        unexplained.push({ name, recipe, error: ours.message });
      } else if (theirs instanceof Error) {
        count(ours instanceof Error ? 'neither quantizes' : 'only the peer fails');
      } else {
        const original = readFileSync(model);
        const { differences, constants, activations } = await judge('encodings.compare', {
          ours: ours instanceof Error ? original : ours.model,
          theirs,
          original,
        });
        const causes = new Set<string>();
        for (const difference of differences as Difference[]) {
          const cause = Object.keys(DELIBERATE).find((key) =>
            DELIBERATE[key]!(difference, differences),
          );
          if (cause) causes.add(cause);
          else unexplained.push({ name, recipe, ...difference });
        }
        causes.forEach((cause) => count(`cases with: ${cause}`));
        if (differences.length > 0) count('different on purpose');
        else count(ours instanceof Error ? 'neither quantizes' : 'equal');
        if (ours instanceof Error) continue;
        count('equal constants', constants);
        count('equal activations', activations);
      }
    }
  }
  console.log(`${models.length} models and ${recipes.length} recipes`, counts);
  expect(unexplained.map((entry) => JSON.stringify(entry))).toEqual([]);
  // The peer's statistics give these models' only input one value, which static recipes refuse.
  expect([...neverVaried].sort()).toEqual(
    [
      'duplicated_tensor_names',
      'embedding_lookup',
      'reshape_with_empty_shape',
      'single_gather_nd_with_const_params',
    ].map((name) => `${name}.tflite`),
  );
  expect(counts.equal).toBeGreaterThan(400);
});

test('a KV cache has one scale after aligning, and after updating', async () => {
  const model = join(folder, 'toy_model_with_kv_cache_multi_signature.tflite');
  const statistics: Statistics = JSON.parse(await judge('peer.calibrate', { model }));
  const scalesWith = async (given: Statistics, align = false) => {
    const result = await quantize(model, { recipe: 'static_wi8_ai8', statistics: given, align });
    const scaleOf = (signature: string) =>
      judge('encodings.output_parameters', { model: result.model, signature, name: 'output_1_1' });
    return [await scaleOf('signature_1'), await scaleOf('signature_2')];
  };
  const [first, second] = [{ signature_1: ['output_1_1'] }, { signature_2: ['output_1_1'] }];

  const before = await scalesWith(statistics);
  expect(before[0][0]).not.toBe(before[1][0]);

  const aligned = await alignQuantStats(model, statistics, { ...first, ...second });
  const after = await scalesWith(aligned.statistics);
  expect(after[0]).toEqual(after[1]);
  expect(await scalesWith(statistics, true)).toEqual(after);

  const source = await alignQuantStats(model, statistics, first);
  const updated = await updateQuantStats(model, source.statistics, second, source);
  expect(await scalesWith(updated)).toEqual([before[0], before[0]]);
  console.log({ before, after });
});

test('recovery is no worse than the peer’s on its models from quantization-aware training', async () => {
  const trained = models.filter((name) => name.startsWith('dequantized_weights'));
  expect(trained.length).toBeGreaterThan(0);
  for (const name of trained) {
    const model = readFileSync(join(folder, name));
    const config = name.includes('blockwise')
      ? dynamic(4, { granularity: 'BLOCKWISE_32' })
      : weightOnly(4, { granularity: name.includes('tensor') ? 'TENSORWISE' : 'CHANNELWISE' });
    const recipe = [rule(config, { algorithm: 'dequantized_weight_recovery' })];
    const samples = [
      Object.values(
        Object.values<object[]>(await judge('peer.random_samples', { model, count: 1 }))[0][0],
      ),
    ];
    const run = async (file: Uint8Array) =>
      (await judge('litert.run', { model: file, samples }))[0][0].data;
    const expected = await run(model);
    const ours = snrDb(expected, await run((await quantize(model, { recipe })).model));
    const theirs = snrDb(expected, await run(await judge('peer.quantize', { model, recipe })));
    expect(ours).toBeGreaterThanOrEqual(theirs);
  }
});
