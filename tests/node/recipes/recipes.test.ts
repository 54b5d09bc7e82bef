import { Ajv } from 'ajv';
import {
  builtInRecipes,
  matchRules,
  opsByConstraint,
  parseRecipe,
  type AlgorithmKey,
  type Recipe,
  type Rule,
  type SectionRecipes,
} from 'bitpress';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { Graph } from '../../support/models.js';
import { dynamic, rule, staticRange, weightOnly } from '../../support/rules.js';

const schemaFile = new URL('../../../recipes/recipe.schema.json', import.meta.url);
const fitsSchema = new Ajv().compile(JSON.parse(readFileSync(schemaFile, 'utf8')));

function smallModel() {
  const graph = new Graph(1);
  const input = graph.input([1, 4, 4, 2], { name: 'image' });
  const window = { padding: 'SAME', stride_w: 1, stride_h: 1 };
  const out = (name: string, shape = [1, 4, 4, 2]) => ({ name, shape });
  const filter = (shape: number[]) => [graph.random(shape), graph.random([2])];
  const conv = graph.op('CONV_2D', [input, ...filter([2, 1, 1, 2])], out('a/conv'), window);
  const depth = graph.op('DEPTHWISE_CONV_2D', [conv, ...filter([1, 1, 1, 2])], out('b/conv'), {
    ...window,
    depth_multiplier: 1,
  });
  const dense = graph.op('FULLY_CONNECTED', [depth, ...filter([2, 32])], out('a/dense', [1, 2]));
  graph.output(graph.op('TANH', [dense], out('b/scores', [1, 2])));
  return graph.build();
}

describe('built-in recipes', () => {
  test('hold all of the peer’s, with the same rules', async () => {
    const theirs: Record<string, Recipe | SectionRecipes> = await judge('peer.named_recipes');
    expect(Object.keys(theirs).length).toBeGreaterThan(25);
    for (const [name, recipe] of Object.entries(theirs)) {
      for (const modelType of Array.isArray(recipe) ? ['any'] : Object.keys(recipe)) {
        const ours = await parseRecipe(name, { modelType });
        // The peer's Hadamard files open with a rule that their second one replaces.
        expect(ours, name).toEqual((await parseRecipe(recipe, { modelType })).slice(-ours.length));
        if (!name.endsWith('hadamard'))
          expect(ours).toEqual(await parseRecipe(recipe, { modelType }));
      }
    }
  });

  test('fit the schema, and load in the peer as files and as exported', async () => {
    const all = Object.entries(await builtInRecipes());
    expect(all.filter(([, recipe]) => !fitsSchema(recipe))).toEqual([]);
    const files = all.map(([, recipe]) => recipe).filter((recipe) => Array.isArray(recipe));
    const recipes = [...files, ...(await Promise.all(files.map((file) => parseRecipe(file))))];
    expect(await judge('peer.refusals', { recipes })).toEqual(recipes.map(() => null));
  });

  test('suggest the nearest name', async () => {
    await expect(parseRecipe('static_w8_ai8')).rejects.toThrow('Did you mean static_wi8_ai8?');
  });
});

describe('parsing', () => {
  test('old spellings, a byte-order mark and free keys give the same rules', async () => {
    const expected = await parseRecipe([rule(dynamic(4, { granularity: 'BLOCKWISE_64' }))]);
    const old = [
      [rule(dynamic(4, { granularity: 'BLOCKWISE', block_size: 64 }))],
      [{ ...rule(dynamic(4, { granularity: 'CHANNELWISE', block_size: 64 })), comment: 'mine' }],
    ];
    for (const recipe of old) {
      expect(fitsSchema(recipe)).toBe(true);
      const file = new TextEncoder().encode(`\uFEFF${JSON.stringify(recipe, null, 1)}\r\n`);
      expect(await parseRecipe(file)).toEqual(expected);
    }
  });

  const weights = (more: object) => rule(dynamic(8, more));
  const config = (more: object) => rule({ ...dynamic(8), ...more });
  const inWeights = 'op_config.weight_tensor_config';
  const againstSchema: [unknown, string, string][] = [
    [weights({ num_bits: 7 }), `${inWeights}.num_bits`, 'must be 8, 4 or 2, not 7'],
    [weights({ num_bits: '8' }), `${inWeights}.num_bits`, 'must be a number'],
    [weights({ granularity: 'CHANELWISE' }), `${inWeights}.granularity`, 'mean CHANNELWISE?'],
    [weights({ granularity: 'BLOCKWISE' }), `${inWeights}.granularity`, 'needs a block_size'],
    [weights({ block_size: 48 }), `${inWeights}.block_size`, 'not 48'],
    [weights({ symetric: false }), `${inWeights}.symetric`, 'mean symmetric?'],
    [config({ skip_check: true }), 'op_config.skip_check', 'mean skip_checks?'],
    [config({ min_weight_elements: -1 }), 'op_config.min_weight_elements', 'not -1'],
    [config({ weight_tensor_config: undefined }), inWeights, 'is missing'],
    [{ ...weights({}), algorithm_key: 'octav' }, 'algorithm_key', 'mean OCTAV?'],
    [{ ...weights({}), regex: undefined, regexp: '' }, 'regexp', 'mean regex?'],
    [7, '', 'must be an object'],
  ];
  const beyondSchema: typeof againstSchema = [
    [rule(dynamic(8), { regex: '*' }), 'regex', 'nothing to repeat'],
    [rule(undefined, { operation: 'CONV2D' }), 'operation', 'mean CONV_2D?'],
    [rule(dynamic(8), { operation: 'SOFTMAX' }), 'op_config', 'SOFTMAX'],
    [rule(dynamic(4), { operation: 'CONV_2D', algorithm: 'GPTQ' }), 'op_config', 'GPTQ does not'],
    [
      rule(weightOnly(4, { symmetric: false }), { algorithm: 'MSE' }),
      `${inWeights}.symmetric`,
      'MSE',
    ],
    [
      rule({ ...staticRange(8, 8), compute_precision: 'FLOAT' }),
      'op_config.compute_precision',
      'INTEGER',
    ],
  ];

  test.each([...againstSchema, ...beyondSchema])(
    'fault %# names %2$s',
    async (bad, field, text) => {
      const recipe = [rule(), bad];
      const start = `Rule 2${field && ', '}${field}: `;
      await expect(parseRecipe(recipe)).rejects.toMatchObject({
        kind: 'bad-recipe',
        message: expect.stringContaining(start),
      });
      const { problems, rules, warnings } = await matchRules(await smallModel(), recipe);
      expect(problems).toEqual([{ rule: 1, field, message: expect.stringContaining(text) }]);
      expect(rules.map((use) => use.applied)).toEqual([6, 0]);
      expect(warnings).toEqual([]);
    },
  );

  test('the schema refuses the faults of form', () => {
    const plain = againstSchema.map(([bad]) => JSON.parse(JSON.stringify([bad])));
    expect(plain.filter((recipe) => fitsSchema(recipe))).toEqual([]);
  });

  test('a .litertlm recipe serves its sections, and is refused for a plain model', async () => {
    const sections = { default: 'float16', embedder: [rule(dynamic(4))] };
    expect(await parseRecipe(sections, { modelType: 'other' })).toEqual(
      await parseRecipe('float16'),
    );
    expect(await parseRecipe(sections, { modelType: 'embedder' })).toMatchObject(sections.embedder);
    await expect(parseRecipe(sections)).rejects.toThrow('.litertlm');
  });
});

test('we take every rule that the peer takes, and it loads every rule that we export', async () => {
  const configs = [8, 4, 2].flatMap((bits) =>
    (['CHANNELWISE', 'TENSORWISE', 'BLOCKWISE_32'] as const).flatMap((granularity) => [
      dynamic(bits, { granularity }),
      weightOnly(bits, { granularity, symmetric: false }),
      staticRange(bits, 8, { granularity }),
      staticRange(bits, 16, { granularity }),
    ]),
  );
  const half = weightOnly(16, { dtype: 'FLOAT' });
  const others: AlgorithmKey[] = ['OCTAV', 'MSE', 'GPTQ', 'OSCAR', 'dequantized_weight_recovery'];
  const operations = new Set<string>([
    ...(await judge('peer.operations')),
    ...Object.values(await opsByConstraint()).flat(),
  ]);
  const rules = [...operations].flatMap((operation) => [
    ...configs.map((config) => rule(config, { operation })),
    ...others.map((algorithm) => rule(dynamic(4), { operation, algorithm })),
    rule(half, { operation, algorithm: 'float_casting' }),
  ]);
  const refusalsOf = (list: Rule[]): Promise<(string | null)[]> =>
    judge('peer.refusals', { recipes: list.map((one) => [one]) });

  const { problems } = await matchRules(await smallModel(), rules);
  const refusals = await refusalsOf(rules);
  expect(problems.filter((problem) => !refusals[problem.rule]).map((p) => p.message)).toEqual([]);
  const refused = new Set(problems.map((problem) => problem.rule));
  const exported = await parseRecipe(rules.filter((_, i) => !refused.has(i)));
  expect(exported.length).toBeGreaterThan(500);
  expect((await refusalsOf(exported)).filter(Boolean)).toEqual([]);
});

describe('precedence', () => {
  test('is the peer’s on random recipes', async () => {
    const random = seededRandom(2);
    const pick = <T>(choices: T[]) => choices[Math.floor(random() * choices.length)]!;
    const randomRule = (mark: number) => {
      const operation = pick(['*', '*', 'CONV_2D', 'FULLY_CONNECTED']);
      const config = pick([
        dynamic(8),
        dynamic(4),
        staticRange(8, 8),
        staticRange(4, 16),
        undefined,
      ]);
      const regex = pick(['.*', '^a/', 'conv;', 'b/', 'image|scores']);
      // This field tells which rule the peer chose.
      return rule(config && { ...config, min_weight_elements: mark }, { regex, operation });
    };
    const recipes = Array.from({ length: 100 }, () => [1, 2, 3, 4, 5, 6].map(randomRule));
    const model = await smallModel();
    const ops = (await matchRules(model, [])).ops.map((op) => [op.operation, op.scope]);
    const ours = [];
    for (const recipe of recipes) {
      const matched = (await matchRules(model, recipe)).ops;
      ours.push(matched.map((op) => recipe[op.rule ?? -1]?.op_config?.min_weight_elements ?? 0));
    }
    expect(ours).toEqual(await judge('peer.winning_rules', { recipes, ops }));
  });

  test('warns of rules that match nothing, are replaced or are passed over', async () => {
    const { warnings, ops } = await matchRules(await smallModel(), [
      rule(dynamic(8)),
      rule(undefined, { regex: 'dense$' }),
      rule(undefined, { regex: 'conv' }),
      rule(dynamic(4, { granularity: 'BLOCKWISE_32' }), { regex: 'conv' }),
    ]);
    expect(warnings.map(({ code, message }) => [code, message.slice(0, 6)])).toEqual([
      ['rule-matches-nothing', 'Rule 2'],
      ['rule-replaced', 'Rule 3'],
      ['rule-passed-over', 'Rule 4'],
    ]);
    expect(warnings[0]?.message).toContain("write ';$'");
    expect(ops[1]).toMatchObject({ scope: 'a/conv;', rule: 0, matchingRules: [0, 3] });
    expect(ops.map((op) => op.scope).filter((_, i) => i % 5 === 0)).toEqual([
      'image;',
      'b/scores;',
    ]);
  });
});

test('each constraint class holds the peer’s ops', async () => {
  const ours = await opsByConstraint();
  const theirs = (constraint: string) => judge('peer.ops_with_constraint', { constraint });
  expect(ours['same-as-input']).toEqual(
    expect.arrayContaining(await theirs('SAME_AS_INPUT_SCALE')),
  );
  expect(ours['same-as-output']).toEqual(
    expect.arrayContaining(await theirs('SAME_AS_OUTPUT_SCALE')),
  );
  expect(ours['fixed-output']).toEqual(expect.arrayContaining(['SOFTMAX', 'LOGISTIC', 'TANH']));
});
