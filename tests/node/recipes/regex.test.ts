import { buildModel, matchRules } from 'bitpress';
import { expect, test } from 'vitest';
import { seededRandom } from '../../support/arrays.mjs';
import { judge } from '../../support/judge.mjs';
import { rule } from '../../support/rules.js';

/** A chain of ops whose outputs have these names. */
function chain(names: string[]) {
  const tensors = ['start', ...names].map((name) => ({ name, shape: [1] }));
  const operators = names.map((_, i) => ({ op: 'ABS', inputs: [i], outputs: [i + 1] }));
  return buildModel({ subgraphs: [{ tensors, operators, inputs: [0], outputs: [names.length] }] });
}

const rulesFor = (patterns: string[]) =>
  patterns.map((regex) => rule(undefined, { regex, operation: 'ABS' }));

/** Each pattern's verdicts on the names, or null if it is refused, from us and from Python. */
async function verdicts(patterns: string[], names: string[]) {
  const { ops, problems } = await matchRules(await chain(names), rulesFor(patterns));
  const named = ops.filter((op) => op.operation === 'ABS');
  const refused = new Set(problems.map((problem) => problem.rule));
  const ours = patterns.map((_, i) =>
    refused.has(i) ? null : named.map((op) => op.matchingRules.includes(i)),
  );
  const texts = named.map((op) => op.scope);
  const python: (boolean[] | null)[] = await judge('python_re.search', { patterns, texts });
  const disputed = patterns.filter((_, i) => String(ours[i]) !== String(python[i]));
  return { python, disputed };
}

test('the dialect is that of Python', async () => {
  const patterns = String.raw`
    conv$ conv; conv;$ ^model/ \Amodel ;\Z \z ^(?!.*attention).*dense (?<=layer_)\d+ (?<!a)b (?<=a|bc)d
    (?<=a*)b (?<=(a))\1 (?<=(a)\1) (?i)DENSE (?i:DENSE)_1 (?i)de(?-i:NSE) a(?i)b (?s)a.b a.b (?m)^b (?m)a$ a$
    (?a)^\w+; ^\w+; \d (?a)\d \s (?a:\s) [^\W\d] (?i)straße (?i)ΣΟΦΟΣ (?i)[k-m] (?ai)[k-m] (?i)[^k] (?i)İ (?L)a (?au)a
    \bdense\b \Bense (?a)\bσ (?P<n>\w)(?P=n) (?<n>a) (?P<1>a) (?P<n>a)(?P<n>b) (\w+)/\1 (?i)(a)\1 \1(a) (a\1)
    (a)?(?(1)b|c) (?P<x>a)?(?(x)a) (?(2)a)(b) (?(0)a) (a)(?(1)b|c|d) a++a a*+b (?>a|ab)c (?>a*?)b (?:a|ab){2}+c a{2}
    a{,1}b a{2,} a{2,1} a{ a{} a{,} a{1,x} a{0,99999}b a{99999999999} a** a*?? * a|* ^* (?=a)* (?:)* (|a)+b ()\1*c
    []a] [^]a] [a-] [\w-a] [a-\w] [z-a] [\b] [\A] [[:alpha:]] [a \x61 \x6 \u03c3 \U0001F600 \U00110000 \141 \0 \400 \8 [\141] [\8]
    \q \; \σ \ ( ) (? (?#note)a a(?#note)*b (?# (?x)a\ b (?x)d#e ^.;$ 😀{2} (?-i)a (?i-i:a) (?-:a) (?!) | a|
  `
    .trim()
    .split(/\s+/);
  patterns.push('', '(?x) d e n s e  # comment\n _ 1', '(?x)[ ]', '(?x)a * b', '(?x)a{1, 2}');
  const names = `model/conv,model/layer_12/dense_1,attention/dense,DENSE,a\nb,a b,aab,aA,abc,abac,
    bcd,x/x,σοφος,STRASSE,Straẞe,\u212a,ı,٣,²,\u00a0,😀,😀😀,a{,a{},],-,कि`.split(/,(?:\n +)?/);
  const { python, disputed } = await verdicts([...new Set(patterns)], names);
  expect(disputed).toEqual([]);
  expect(python.filter((row) => row === null).length).toBeGreaterThan(30);
});

test('random patterns agree with Python', async () => {
  const random = seededRandom(4);
  const pick = <T>(choices: T[]) => choices[Math.floor(random() * choices.length)]!;
  const atoms = String.raw`a a a b b c . [ab] [^a] \w ; A`.split(' ');
  const places = String.raw`\b \B ^ $ (?<=a) (?<![ab]b|cc) (a|b)\1 (a)?(?(1)b|c)`.split(' ');
  const opens = '( ( (?: (?: (?= (?! (?> (?i:'.split(' ');
  const counts = ['', '', '', '', ...'* + ? *? +? ?? {2} {1,2} {,2}? *+ ?+'.split(' ')];
  const piece = (depth: number): string => {
    if (random() < 0.12) return pick(places);
    const nests = depth > 0 && random() < 0.4;
    return (nests ? `${pick(opens)}${pattern(depth - 1)})` : pick(atoms)) + pick(counts);
  };
  const branch = (depth: number) =>
    Array.from({ length: pick([1, 2, 2, 3]) }, () => piece(depth)).join('');
  const pattern = (depth: number): string =>
    random() < 0.25 ? `${branch(depth)}|${branch(depth)}` : branch(depth);
  const word = () =>
    Array.from({ length: pick([1, 2, 3, 5, 8, 12]) }, () => pick([...'aaabbc '])).join('');

  const patterns = new Set(Array.from({ length: 4000 }, () => pattern(2)));
  const names = new Set(Array.from({ length: 30 }, word));
  const { python, disputed } = await verdicts([...patterns], [...names]);
  expect(disputed).toEqual([]);
  const telling = python.filter((row) => row?.includes(true) && row.includes(false));
  expect(telling.length).toBeGreaterThan(800);
});

test('patterns on which Python backtracks without end are answered', async () => {
  const endless = [
    '(a+)+[bc]',
    '(a|a)*[bc]',
    '(.*){12}[bc]',
    '(?=(a*)*[bc])',
    '^(?!(a+)+b)(a|aa)+;$',
  ];
  const { rules } = await matchRules(await chain(['a'.repeat(3000)]), rulesFor(endless));
  expect(rules.map((use) => use.matched)).toEqual([0, 0, 0, 0, 1]);
});

test('back-references that would take too long, and patterns too large, are refused', async () => {
  const model = await chain(['a'.repeat(100)]);
  await expect(matchRules(model, rulesFor(['x', String.raw`(a*)*\1[bc]`]))).rejects.toThrow(
    /^Rule 2, regex: matching takes too many steps/,
  );
  const huge = ['((a{999}){999}){999}', '((){9999}){9999}', `${'('.repeat(999)}${')'.repeat(999)}`];
  const { problems } = await matchRules(model, rulesFor(huge));
  expect(problems.map(({ field }) => field)).toEqual(['regex', 'regex', 'regex']);
});

test('a rule for each of 5,000 ops finds its own op and no other', async () => {
  const names = Array.from({ length: 5000 }, (_, i) => `net/block[${i % 70}]/unit.${i}/Abs`);
  const model = await chain(names);
  const exact = (await matchRules(model, [])).ops.filter((op) => op.operation === 'ABS');
  const { ops } = await matchRules(model, rulesFor(exact.map((op) => op.regex)));
  expect(ops.slice(1, -1).map((op) => op.matchingRules)).toEqual(names.map((_, i) => [i]));
});

test('a scope is cut at 10,000 characters', async () => {
  const { ops } = await matchRules(await chain(['é'.repeat(10_500)]), []);
  expect(ops[1]?.scope).toBe('é'.repeat(10_000));
});
