import { describeData, readSamples } from 'bitpress';
import { expect, test } from 'vitest';
import { codesOf, expectRefusal, named, passThrough, valuesOf } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const model = await passThrough({ x: { shape: [1, 3] } });
const expected = [0.5, -1.25, 3, 4, 5.5, 6];
const read = (name: string, text: string | Uint8Array) => readSamples(model, named(name, text));

test.each(
  Object.entries({
    plain: '0.5,-1.25,3\n4,5.5,6\n',
    'a byte-order mark and CRLF': '\ufeff0.5,-1.25,3\r\n4,5.5,6\r\n',
    'old Mac line ends': '0.5,-1.25,3\r4,5.5,6',
    semicolons: '0.5;-1.25;3\n4;5.5;6',
    'decimal commas': 'a;b;c\n0,5;-1,25;3\n4;5,5;6',
    'quoted decimal commas': '"0,5","-1,25",3\n4,"5,5",6',
    tabs: '0.5\t-1.25\t3\n4\t5.5\t6',
    'aligned with spaces': ' 0.5  -1.25  3\n   4    5.5  6',
    'quotes and padding': '"0.5", -1.25 ,"3"\n4 , 5.5, +6',
    'an empty column between': 'a,note,b,c\n0.5,,-1.25,3\n4,,5.5,6',
    'a column of notes': 'a,b,c,note\n0.5,-1.25,3,checked\n4,5.5,6,',
    'a header': 'x,y,z\n0.5,-1.25,3\n4,5.5,6',
    'a title and a separator line': 'sep=,\nSensor export,,\nRun,7\n\na,b,c\n0.5,-1.25,3\n4,5.5,6',
    'empty rows and columns': '\n,0.5,-1.25,3,,\n,,,,,\n\n,4,5.5,6,,\n\n',
    "pandas' index and header": ',0,1,2\n0,0.5,-1.25,3\n1,4,5.5,6',
    "pandas' header alone": '0,1,2\n0.5,-1.25,3\n4,5.5,6',
    'a repeated header': 'a,b,c\n0.5,-1.25,3\na,b,c\n4,5.5,6',
    'exponents and a true minus sign': '5E-1,\u22121.25,3.\n4,.55e1,6',
  }),
)('CSV with %s', async (_, text) => {
  expect(valuesOf(await read('data.CSV', text))).toEqual(expected);
});

test('CSV from np.savetxt', async () => {
  const array = { type: 'float64', shape: [2, 3], data: Float64Array.from(expected) };
  const text = await judge('data_files.savetxt', { array, header: 'a b c' });
  expect(valuesOf(await read('data.txt', text))).toEqual(expected);
});

test('a CSV column headed "label" gives the labels', async () => {
  const samples = await read('data.csv', 'label,a,b,c\n2,0.5,-1.25,3\n0,4,5.5,6');
  expect(valuesOf(samples)).toEqual(expected);
  expect(samples.map(({ label }) => label)).toEqual([2, 0]);
});

test.each([
  ['f1,f10,f2', ['columns-out-of-order']],
  ['f1,f2,f10', []],
  ['x2,y1,z0', []],
])('CSV columns headed %s keep their order, with the warnings %j', async (header, codes) => {
  const file = named('data.csv', `${header}\n0.5,-1.25,3\n4,5.5,6`);
  expect(valuesOf(await readSamples(model, file))).toEqual(expected);
  expect(codesOf(await describeData(model, file))).toEqual(codes);
});

test('CSV headings name the inputs', async () => {
  const two = await passThrough({ a: { shape: [1, 2] }, b: { type: 'int32', shape: [1] } });
  const samples = await readSamples(two, named('data.csv', 'b,a_0,a_1\n7,1,2\n8,3,4'));
  expect([valuesOf(samples, 0), valuesOf(samples, 1)]).toEqual([
    [1, 2, 3, 4],
    [7, 8],
  ]);
});

test.each<[string, string | Uint8Array, RegExp]>([
  ['a typing error in the first row', '0.5,1..2,3\n4,5,6', /'1..2' on line 1, in column 2/],
  ['an error in the first cell', '1,2,3\n#DIV/0!,2,3', /NaN at element 0 of line 2/],
  ['an error in another language', '1,2,3\n#NV,2,3', /'#NV' on line 2/],
  ['a total', '1,2,3\nTotal,2,3', /'Total' on line 2/],
  ['a short row', '1,2,3\n\n4,5\n', /2 values on line 3, but 3 on line 1/],
  ['an empty cell', '1,2,3\n4,,6', /NaN at element 1 of line 2 of 'data.csv'/],
  ['thousands or decimals', '1,234;2;3\n4;5;6', /'1,234' on line 1.*decimals or thousands/],
  ['both marks', '1,5;2.5;3', /'1,5' on line 1 and '2.5' on line 1/],
  ['too many columns', '1,2,3,4\n5,6,7,8', /is \[2, 4\].*3 values a sample/],
  ['only a header', 'a,b,c\n', /no rows of numbers/],
  ['UTF-16', Buffer.from('\ufeff1,2,3', 'utf16le'), /not UTF-8/],
])('CSV with %s is refused with the cause', async (_, text, message) => {
  await expectRefusal(read('data.csv', text), 'bad-data', message);
});

test.each([
  ['data.json', '[[0.5,-1.25,3],[4,5.5,6]]'],
  ['data.json', '\ufeff[\r\n  [[0.5, -1.25, 3]],\r\n  [[4, 5.5, 6]]\r\n]\r\n'],
  ['data.json', '{"note": "hi", "files": ["a", "b"], "x": [[0.5,-1.25,3],[4,5.5,6]]}'],
  ['data.json', '{"samples": [{"x": [0.5,-1.25,3], "label": 1}, {"label": 0, "x": [4,5.5,6]}]}'],
  ['data.jsonl', '{"x": [0.5,-1.25,3]}\r\n\r\n{"x": [4,5.5,6]}\r\n'],
])('%s: %j', async (name, text) => {
  expect(valuesOf(await read(name, text))).toEqual(expected);
});

test.each([
  ['[[1,2,3],]', /not valid JSON/],
  ['[[1,2,"3"]]', /holds "3", which is not a number/],
  ['[[1,2,3],[4,5]]', /'data.json\[1\]' is \[2\]/],
  ['[{"x":[1,2,3]},{}]', /Sample 1 .* lacks 'x'/],
  ['{"a": 1}', /no lists of numbers/],
])('JSON %s is refused with the cause', async (text, message) => {
  await expectRefusal(read('data.json', text), 'bad-data', message);
});

test('JSON that nests too deeply is refused', async () => {
  await expectRefusal(read('data.json', '['.repeat(1e5) + ']'.repeat(1e5)), 'limit', /65 levels/);
});
