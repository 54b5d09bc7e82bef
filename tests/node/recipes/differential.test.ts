// Given the peer's statistics, min/max recipes give its bytes, scales and zero points.
import { describeModel, quantize, type Recipe } from 'bitpress';
import { expect, test } from 'vitest';
import { judge } from '../../support/judge.mjs';
import { convGraph } from '../../support/models.js';
import { dynamic, rule, staticRange, weightOnly } from '../../support/rules.js';

const graph = convGraph(5);
const port = (tensors: number[]) => tensors.map((tensor) => ({ name: `port_${tensor}`, tensor }));
const { inputs, outputs } = graph.subgraph;
const model = await graph.build({
  signatures: [{ key: 'main', inputs: port(inputs), outputs: port(outputs) }],
});
const saved: string = await judge('peer.calibrate', { model });

const unsigned = { num_bits: 8, symmetric: false, dtype: 'UINT' } as const;
const custom: Record<string, Recipe> = {
  'static per tensor': [rule(staticRange(8, 8, { granularity: 'TENSORWISE' }))],
  'static with int4 wherever it can be': [rule(staticRange(4, 8))],
  'asymmetric int4 per tensor': [
    rule(weightOnly(4, { symmetric: false, granularity: 'TENSORWISE' })),
  ],
  'int2 blocks, unchecked': [
    rule(
      { ...dynamic(2, { granularity: 'BLOCKWISE_64' }), skip_checks: true },
      { operation: 'FULLY_CONNECTED' },
    ),
  ],
  'blocks of 256': [rule(dynamic(4, { granularity: 'BLOCKWISE_256' }))],
  'a least weight size': [rule({ ...dynamic(8), min_weight_elements: 432 })],
  float16: [rule(weightOnly(16, { dtype: 'FLOAT' }), { algorithm: 'float_casting' })],
  'uint8 inputs and outputs': [
    rule(staticRange(8, 8)),
    ...['INPUT', 'OUTPUT'].map((operation) =>
      rule({ ...dynamic(8), activation_tensor_config: unsigned }, { operation }),
    ),
  ],
  'int8, int16, weight-only and float in one graph': [
    rule(staticRange(8, 8)),
    rule(staticRange(8, 16), { regex: '^(?!conv).*conv_2d' }),
    rule(weightOnly(4), { operation: 'FULLY_CONNECTED' }),
    rule(undefined, { regex: '(?i)SCORES;' }),
  ],
};
const named = `static_wi8_ai8 static_wi8_ai16 dynamic_wi8_afp32 dynamic_wi4_afp32 dynamic_wi2c_afp32
  dynamic_wi4b32_afp32 dynamic_legacy_wi8_afp32 weight_only_wi8_afp32
  default_af32w4float sample_advanced_usage`.split(/\s+/);

test.each([...named, ...Object.keys(custom)])('%s', async (name) => {
  const recipe = custom[name] ?? name;
  const statistics = JSON.parse(saved);
  const { model: ours } = await quantize(model, { recipe, statistics, allowDegraded: true });
  const theirs = await judge('peer.quantize', { model, recipe, statistics: saved });
  const { differences, constants } = await judge('encodings.compare', {
    ours,
    theirs,
    original: model,
  });
  // A float16 convolution's bias is float16 too, on purpose; see docs/coming-from-aeq.md.
  const halvedBiases = ['CONV_2D', 'DEPTHWISE_CONV_2D'].map((op) => ({
    op,
    role: 'input 2',
    ours: 'FLOAT16',
  }));
  expect(differences).toMatchObject(name === 'float16' ? halvedBiases : []);
  expect(constants).toBeGreaterThan(0);
});

test('the comparison notices one changed code', async () => {
  const { model: theirs } = await quantize(model, { recipe: 'dynamic_wi8_afp32' });
  const { subgraphs, buffers = [] } = await describeModel(theirs);
  const weight = subgraphs[0].tensors.find((tensor) => tensor.type === 'int8');
  const ours = Buffer.from(theirs);
  ours[ours.indexOf(Buffer.from(String(buffers[weight?.buffer ?? 0]), 'base64'))] ^= 1;
  const { differences } = await judge('encodings.compare', { ours, theirs, original: model });
  expect(differences).toMatchObject([{ what: 'bytes' }]);
});
