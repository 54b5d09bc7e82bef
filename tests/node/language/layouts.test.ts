// A decoder of each layout that litert-torch exports, against LiteRT-LM.
import { calibrate, describeModel, generate, quantize, validate } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { expectRefusal, named } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';
import {
  decoder,
  type DecoderOptions,
  languageContainer,
  prose,
  tokenizerJson,
  tokenWindows,
} from '../../support/language-models.ts';

const COMPOSITES = { starts: 'parameters', maskType: 'bool' } as const;
const SLIDING = { window: 8, normsAfterBlocks: true };
const RING = { ...SLIDING, ...COMPOSITES, ring: 24 };
const LAYOUTS: [string, DecoderOptions][] = [
  // The hidden layers are as wide as the context is long, and must not be cut with it.
  ['plain attention', { starts: 'scalar', tied: false, context: 128 }],
  ['composites and their parameters', COMPOSITES],
  ['a sliding window', SLIDING],
  ['a ring buffer', RING],
  ['per-layer embeddings', { ...SLIDING, separateEmbedder: true, perLayer: 32 }],
  ['a convolution', { mixer: 'convolution' }],
  ['a recurrent state', { mixer: 'delta', repeatsKeys: true }],
];
const VARIANTS: [string, DecoderOptions][] = [
  ['a ring buffer that is written by slices', { ...RING, slicesRing: true }],
  ['a float16 mask', { maskType: 'float16' }],
];

/** Without a space between them, each is one token. */
const syllables = prose(80).match(/[a-z]{2}/g)!;
const [ids] = await judge('token_ids.encode', {
  tokenizer: tokenizerJson(),
  texts: [syllables.join('')],
});
const textOf = (first: number, end: number) => syllables.slice(first, end).join('');

/** The loss of the first `count` syllables, by the `decode` signature. */
async function losses(file: Uint8Array, count: number) {
  const { verdict } = await validate(file, file, [Int32Array.from(ids.slice(0, count))]);
  const texts = { prompt: `<pad>${textOf(0, 1)}`, target: textOf(1, count) };
  const official: number = await judge('language.loss', { file, ...texts });
  return { official, ours: (count - 1) * Math.log(verdict.outputs[0].perplexity!.reference) };
}

const containers = new Map<DecoderOptions, Uint8Array>();
for (const [, design] of [...LAYOUTS, ...VARIANTS]) {
  containers.set(design, await languageContainer(design, { start: false }));
}

describe.each([...LAYOUTS, ...VARIANTS])('with %s', (_, design) => {
  const file = containers.get(design)!;

  test('the next tokens are as likely as on LiteRT-LM', async () => {
    // The ring holds all of the shorter text, and the longer one wraps it twice.
    for (const count of design.ring ? [24, 60] : [60]) {
      const { official, ours } = await losses(file, count);
      expect(ours / official).toBeCloseTo(1, 4);
    }
  });

  test("a continuation is LiteRT-LM's, which reads the prompt by prefills", async () => {
    const prompt = textOf(0, 37);
    const ours = await generate(file, prompt, { maxTokens: 16 });
    expect(ours).toBe(await judge('language.run', { file, prompt, count: 16 }));
  });
});

describe.each(LAYOUTS)('with %s', (_, design) => {
  const file = containers.get(design)!;

  test('`best` beats rounding, and LiteRT-LM runs the result as it was judged', async () => {
    const options = {
      recipe: 'dynamic_wi4b32_afp32',
      calibration: tokenWindows(16, 48),
      validation: tokenWindows(4, 48, { seed: 2 }),
      allowDegraded: true,
    };
    const rounded = await quantize(file, options);
    const fitted = await quantize(file, { ...options, effort: 'best' });
    const [before, after] = [rounded, fitted].map(({ report }) => report.verdict.outputs[0]);
    expect(after.softmaxKl).toBeLessThan(0.8 * before.softmaxKl!);
    expect(fitted.report.verdict.summary).not.toMatch(/Prefill/);
    expect(fitted.report.warnings.map(({ code }) => code)).not.toContain('target');
    const { official, ours } = await losses(fitted.model, 60);
    expect(Math.abs(ours / official - 1)).toBeLessThan(0.01);
  });
});

describe.each(LAYOUTS.filter(([, { ring, mixer }]) => ring || mixer))('with %s', (_, design) => {
  const file = containers.get(design)!;

  test("the default needs no text, and finds prefill's states to be decoding's", async () => {
    const { verdict } = (await quantize(file)).report;
    expect(verdict.status).toBe('unproven');
    expect(verdict.summary).not.toMatch(/Prefill/);
  });

  test('calibration gives each prefill the state that decoding has reached', async () => {
    const { statistics, warnings } = await calibrate(file, tokenWindows(1, 48));
    expect(warnings).toEqual([]);
    const { subgraphs, signatures } = await describeModel(await decoder(design));
    const rangeOf = (signature: number, name: string) => {
      const { tensor } = signatures![signature].outputs.find((port) => port.name === name)!;
      const { operators, tensors } = subgraphs[signature];
      const { inputs } = operators.find(({ outputs }) => outputs!.includes(tensor))!;
      // A prefill's new keys are compared with the whole cache that decoding leaves.
      const update = inputs![design.starts === 'parameters' ? 2 : 1];
      const { min, max } =
        statistics.model_qsvs[tensors[Number(signature ? tensor : update)].name!];
      return [min, max].flat(9).map((value) => Number(value).toFixed(3));
    };
    expect(rangeOf(0, 'kv_cache_k_1')).toEqual(rangeOf(1, 'kv_cache_k_1'));
  });
});

// LiteRT-LM's CPU kernel needs a key for each head, so it judges the model that repeats them.
test('heads of a recurrent layer may share their keys', async () => {
  const [shared, repeated] = await Promise.all(
    [false, true].map((repeatsKeys) => decoder({ mixer: 'delta', repeatsKeys })),
  );
  const { verdict } = await validate(repeated, shared, tokenWindows(1, 48));
  expect(verdict.outputs[0].softmaxKl).toBeLessThan(1e-6);
});

test.each([
  [RING, /'local_mask' is for a sliding window, whose size only a container's/],
  [{ perLayer: 32 }, /takes 'per_layer_embeddings', and comes with no embedder/],
])('a bare decoder is refused for what only its container holds', async (design, message) => {
  const tokenizer = named('tokenizer.json', tokenizerJson());
  await expectRefusal(
    generate(await decoder(design), 'bada', { tokenizer }),
    'unsupported',
    message,
  );
});

test("a damaged section with the window's size is refused", async () => {
  const file = containers.get(RING)!.slice();
  const { sections } = await judge('container.read', { file });
  // The first field's length now passes the end of the section.
  file.set([0xff, 0x7f], Number(sections[1].offset) + 1);
  await expectRefusal(generate(file, 'bada'), 'malformed', /ExecutorMetadata section is damaged/);
});
