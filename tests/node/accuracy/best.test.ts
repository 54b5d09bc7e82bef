import { quantize, validate, type Method, type Progress, type QuantizeOptions } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { METHODS } from '../../support/methods.mjs';
import {
  CHANNELS,
  chain,
  FEATURES,
  IMAGE,
  judgedSnrDb,
  Network,
  samplesOf,
  undoUneven,
  uneven,
  unevenChain,
} from './networks.js';

const calibration = samplesOf(48, 1);
const unseen = samplesOf(24, 2);
const STATIC = { recipe: 'static_wi8_ai8', calibration, holdout: 0, allowDegraded: true };

const only = (...kept: Method[]): QuantizeOptions => ({
  effort: 'best',
  without: METHODS.filter((method) => !kept.includes(method)),
});

async function snrDb(model: Uint8Array, options: QuantizeOptions) {
  const result = await quantize(model, { ...STATIC, ...options });
  return Math.min(...(await judgedSnrDb(model, result.model!, unseen)));
}

/** What `options` gains over the fast effort on unseen samples, on the official runtime. */
async function gainDb(model: Uint8Array, options: QuantizeOptions) {
  return (
    (await snrDb(model, options)) -
    (await snrDb(model, { recipe: options.recipe ?? STATIC.recipe }))
  );
}

describe('equalization', () => {
  const pool = { padding: 'VALID', stride_w: 2, stride_h: 2, filter_width: 2, filter_height: 2 };
  const halved = [1, 4, 4, CHANNELS];
  const source = (net: Network, input: number, activation = 'NONE') =>
    net.conv(input, [CHANNELS, 3, 3, 3], FEATURES, { rows: uneven, activation });
  const sink = (net: Network, input: number, shape = FEATURES, columns = undoUneven) =>
    net.conv(input, [4, 1, 1, shape[3]], [...shape.slice(0, 3), 4], { columns });

  const paths: Record<string, (net: Network, input: number) => number> = {
    'a ReLU': (net, x) => sink(net, source(net, x, 'RELU')),
    'a depthwise convolution': (net, x) =>
      sink(net, net.depthwise(source(net, x, 'RELU'), FEATURES)),
    'a ReLU6 that some channels reach': (net, x) => {
      const rows = (channel: number) => 5 * uneven(channel);
      return sink(net, net.conv(x, [CHANNELS, 3, 3, 3], FEATURES, { rows, activation: 'RELU6' }));
    },
    PRELU: (net, x) =>
      sink(
        net,
        net.graph.op('PRELU', [source(net, x), net.graph.random([1, 1, CHANNELS])], FEATURES),
      ),
    'a residual sum': (net, x) => {
      const skip = source(net, x);
      const scaling = { rows: uneven, columns: undoUneven };
      const branch = net.conv(skip, [CHANNELS, 1, 1, CHANNELS], FEATURES, scaling);
      return sink(
        net,
        net.graph.op('ADD', [skip, branch], FEATURES, { fused_activation_function: 'RELU' }),
      );
    },
    'pooling and padded channels': (net, x) => {
      const pooled = net.graph.op('MAX_POOL_2D', [source(net, x)], halved, pool);
      const shape = [1, 4, 4, CHANNELS + 3];
      const padded = net.graph.op(
        'PAD',
        [pooled, net.integers([0, 0, 0, 0, 0, 0, 1, 2], [4, 2])],
        shape,
      );
      return sink(net, padded, shape, (channel) => undoUneven(channel + 3));
    },
    'a concatenation': (net, x) => {
      const shape = [1, 8, 8, 2 * CHANNELS];
      return sink(
        net,
        net.graph.op('CONCATENATION', [source(net, x), source(net, x)], shape, { axis: -1 }),
        shape,
      );
    },
    'a flattening reshape': (net, x) => {
      const flat = net.graph.op(
        'RESHAPE',
        [source(net, x, 'RELU'), net.integers([1, -1])],
        [1, 64 * CHANNELS],
      );
      return net.dense(flat, [8, 64 * CHANNELS], { columns: undoUneven });
    },
    'a mean over positions': (net, x) => {
      const mean = net.graph.op(
        'MEAN',
        [source(net, x, 'RELU'), net.integers([1, 2])],
        [1, CHANNELS],
      );
      return net.dense(mean, [8, CHANNELS], { columns: undoUneven });
    },
  };

  test.for(Object.keys(paths))('evens out channels across %s', async (path) => {
    const net = new Network();
    const model = await net.build(paths[path](net, net.graph.input(IMAGE)));
    expect(await gainDb(model, only('equalization'))).toBeGreaterThan(10);
  });

  test('leaves alone what feeds an op that is not linear, or an output', async () => {
    const net = new Network();
    const input = net.graph.input(IMAGE);
    const shown = source(net, input);
    const bent = net.graph.op('TANH', [source(net, input)], FEATURES);
    const model = await net.build(shown, sink(net, shown), sink(net, bent));
    const { report } = await quantize(model, { ...STATIC, ...only('equalization') });
    const tried = report.search!.trials.flatMap(({ methods }) => methods);
    expect(tried).not.toContain('equalization');
  });

  test('validation compares equalized tensors in the original’s terms', async () => {
    const model = await unevenChain();
    const best = await quantize(model, { ...STATIC, effort: 'best' });
    expect(best.report.search!.methods).toContain('equalization');
    const { tensors } = await validate(model, best.model, unseen);
    expect(tensors.map(({ name }) => name)).toEqual([
      'image',
      'first',
      'second',
      'third',
      'scores',
    ]);
    for (const tensor of tensors)
      expect(Math.min(tensor.snrDb, tensor.ownSnrDb)).toBeGreaterThan(22);
  });
});

describe('ranges', () => {
  test.for(['LOGISTIC', 'TANH', 'SOFTMAX', 'RELU6'])('leave out what %s discards', async (op) => {
    const net = new Network();
    // Half the channels lie far below the others.
    const bias = net.graph.constant([8], [0, -90, 0, -90, 0, -90, 0, -90]);
    const [weights] = net.parameters([8, 3, 3, 3], {});
    const shape = [1, 8, 8, 8];
    const options = { padding: 'SAME', stride_w: 1, stride_h: 1 };
    const wide = net.graph.op('CONV_2D', [net.graph.input(IMAGE), weights, bias], shape, options);
    const model = await net.build(
      net.graph.op(op, [wide], shape, op === 'SOFTMAX' ? { beta: 1 } : undefined),
    );
    expect(await gainDb(model, only('consumerRanges'))).toBeGreaterThan(8);
  });
});

describe('fitting weights', () => {
  const layers: Record<string, (net: Network, features: number) => number> = {
    'a strided convolution': (net, x) =>
      net.conv(x, [8, 3, 3, CHANNELS], [1, 4, 4, 8], { stride: 2 }),
    'a dilated one without padding': (net, x) =>
      net.conv(x, [8, 3, 2, CHANNELS], [1, 4, 6, 8], { dilation: 2, padding: 'VALID' }),
    'a depthwise one with a multiplier': (net, x) =>
      net.conv(net.depthwise(x, [1, 8, 8, 2 * CHANNELS], 2), [8, 1, 1, 2 * CHANNELS], [1, 8, 8, 8]),
    'a transposed one': (net, x) => {
      const shape = [1, 16, 16, 4];
      const [weights, bias] = net.parameters([4, 3, 3, CHANNELS], {});
      const options = { padding: 'SAME', stride_w: 2, stride_h: 2 };
      return net.graph.op(
        'TRANSPOSE_CONV',
        [net.integers(shape), weights, x, bias],
        shape,
        options,
      );
    },
  };

  test.for(Object.keys(layers))('lets %s make up for int4 weights before it', async (layer) => {
    const net = new Network();
    const features = net.conv(net.graph.input(IMAGE), [CHANNELS, 1, 1, 3], FEATURES);
    const model = await net.build(layers[layer](net, features));
    const options = { recipe: 'static_wi4_ai8', ...only('rounding', 'refit', 'biasCorrection') };
    expect(await gainDb(model, options)).toBeGreaterThan(5);
  });

  test.for(['clipping', 'rounding', 'refit', 'biasCorrection'] as const)(
    '%s helps by itself',
    async (method) => {
      expect(
        await gainDb(await chain(), { recipe: 'static_wi4_ai8', ...only(method) }),
      ).toBeGreaterThan(0.3);
    },
  );

  test.for(['static_wi8_ai16', 'dynamic_wi8_afp32', 'weight_only_wi4_afp32'])(
    'improves %s too',
    async (recipe) => {
      expect(await gainDb(await unevenChain(), { recipe, effort: 'best' })).toBeGreaterThan(6);
    },
  );

  test('rounding serves the gates of an LSTM', async () => {
    const { graph } = new Network();
    const [steps, width, cells] = [6, 24, 8];
    const shape = [1, steps, width];
    const gates = (make: () => number) => [0, 1, 2, 3].map(make);
    // One large weight leaves the others few codes.
    const matrix = (columns: number) => {
      const value = (_: unknown, at: number) => (at === 0 ? 4 : (graph.next() - 0.5) / 4);
      return graph.constant([cells, columns], Array.from({ length: cells * columns }, value));
    };
    const state = () => graph.tensor({ shape: [1, cells], isVariable: true });
    const operands = [
      ...[graph.input(shape), ...gates(() => matrix(width)), ...gates(() => matrix(cells))],
      ...[null, null, null, ...gates(() => graph.random([cells], {}, 0.1)), null, null],
      ...[state(), state(), null, null, null, null],
    ];
    const options = { fused_activation_function: 'TANH' };
    graph.output(graph.op('UNIDIRECTIONAL_SEQUENCE_LSTM', operands, [1, steps, cells], options));
    const model = await graph.build();
    // Neighbouring inputs are alike, so their weights can make up for each other.
    const smooth = (count: number, seed: number) =>
      samplesOf(count, seed, shape).map(([array]) => {
        const data = (array.data as Float32Array).map((_, at, all) => all[at - (at % 6)]);
        return [{ ...array, data }];
      });
    const scored = async (more: QuantizeOptions) => {
      const result = await quantize(model, { ...STATIC, calibration: smooth(48, 1), ...more });
      return (await judgedSnrDb(model, result.model!, smooth(24, 2)))[0];
    };
    expect((await scored(only('rounding'))) - (await scored({}))).toBeGreaterThan(2);
  });

  test('clipping narrows the scales of an int4 embedding', async () => {
    const { graph } = new Network();
    const bell = () => graph.next() + graph.next() + graph.next() - 1.5;
    const table = graph.constant(
      [64, 256],
      Array.from({ length: 64 * 256 }, () => bell() ** 3),
    );
    const ids = graph.input([4], { type: 'int32' });
    const model = await graph.output(graph.op('EMBEDDING_LOOKUP', [ids, table], [4, 256])).build();
    const tokens = Array.from({ length: 16 }, (_, first) => [
      {
        type: 'int32' as const,
        shape: [4],
        data: Int32Array.from([0, 16, 32, 48], (id) => id + first),
      },
    ]);
    const scored = async (options: QuantizeOptions) => {
      const usual = { ...STATIC, recipe: 'dynamic_wi4_afp32', calibration: tokens };
      return (
        await judgedSnrDb(model, (await quantize(model, { ...usual, ...options })).model!, tokens)
      )[0];
    };
    expect((await scored(only('clipping'))) - (await scored({}))).toBeGreaterThan(0.3);
  });

  test('huge weights on a dead channel do not set the scale', async () => {
    const model = await chain(
      { rows: (channel) => (channel === 0 ? 0 : 1) },
      { columns: (channel) => (channel === 0 ? 500 : 1) },
    );
    expect(await gainDb(model, { effort: 'best' })).toBeGreaterThan(15);
  });
});

describe('the best effort', () => {
  test('keeps the recipe’s types, adds no op, and keeps its best trial', async () => {
    const model = await unevenChain();
    const options = { ...STATIC, recipe: 'static_wi4_ai8' };
    const fast = await quantize(model, options);
    const { report } = await quantize(model, { ...options, effort: 'best' });
    const forms = ({ layers }: typeof report) =>
      layers.map(({ op, precision, weights }) => [
        op,
        precision,
        weights?.type,
        weights?.granularity,
      ]);
    expect(forms(report)).toEqual(forms(fast.report));
    expect(report.conversions).toBe(fast.report.conversions);

    const { trials, fastSnrDb, bestSnrDb, heldOutSamples, fittedSamples } = report.search!;
    expect([fittedSamples, heldOutSamples]).toEqual([36, 12]);
    expect(trials[0]).toMatchObject({ methods: [], snrDb: fastSnrDb });
    expect(trials.filter(({ kept }) => kept).map(({ snrDb }) => snrDb)).toEqual([bestSnrDb]);
    const kept = trials.find((trial) => trial.kept)!;
    for (const { methods, snrDb } of trials.filter((trial) => trial.snrDb > bestSnrDb!)) {
      // Only a trial with other methods may score higher, and only by the held-out noise.
      expect(methods).not.toEqual(kept.methods);
      expect(snrDb - bestSnrDb!).toBeLessThan(1);
    }
  });

  test('drops methods whose lead is within the noise of the held-out samples', async () => {
    const model = await unevenChain();
    let luckyLeads = 0;
    for (const seed of [1, 2, 3]) {
      const calibration = samplesOf(48, seed);
      const options = { ...STATIC, recipe: 'static_wi4_ai8', calibration, effort: 'best' as const };
      const { trials, methods, bestSnrDb } = (await quantize(model, options)).report.search!;
      const [leader] = trials.toSorted((a, b) => b.snrDb - a.snrDb);
      expect(leader.methods).toEqual(expect.arrayContaining(methods));
      if (leader.snrDb > bestSnrDb! && leader.methods.length > methods.length) ++luckyLeads;
    }
    expect(luckyLeads).toBeGreaterThan(0);
  });

  test('gives the same bytes every time, with progress that only grows', async () => {
    const model = await unevenChain();
    const steps: number[] = [];
    const onProgress = ({ stage, done, total }: Progress) => {
      if (stage === 'search') steps.push(done / total);
    };
    const first = await quantize(model, { ...STATIC, effort: 'best', jobs: 1, onProgress });
    const second = await quantize(model, { ...STATIC, effort: 'best', jobs: 2 });
    expect(Buffer.compare(first.model, second.model)).toBe(0);
    expect(steps).toEqual(steps.toSorted((a, b) => a - b));
    expect(steps.at(-1)).toBe(1);
  });

  test('with no time gives the fast result, and says so', async () => {
    const model = await unevenChain();
    const fast = await quantize(model, STATIC);
    const hurried = await quantize(model, { ...STATIC, effort: 'best', timeBudget: 0 });
    expect(Buffer.compare(hurried.model, fast.model)).toBe(0);
    expect(hurried.report.warnings.map(({ code }) => code)).toContain('out-of-time');
  });

  test('can be cancelled', async () => {
    const controller = new AbortController();
    const onProgress = ({ stage }: Progress) => {
      if (stage === 'search') controller.abort(new Error('enough'));
    };
    const job = quantize(await chain(), {
      calibration,
      effort: 'best',
      signal: controller.signal,
      onProgress,
    });
    await expect(job).rejects.toThrow('enough');
  });

  test('refuses too few samples and an unknown method', async () => {
    const model = await chain();
    await expect(quantize(model, { calibration: samplesOf(3, 1), effort: 'best' })).rejects.toThrow(
      /at least 4; there are 3/,
    );
    await expect(
      quantize(model, { ...STATIC, effort: 'best', without: ['magic' as Method] }),
    ).rejects.toThrow(/equalization.*"magic"/);
  });
});
