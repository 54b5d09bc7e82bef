import { describeData, readSamples } from 'bitpress';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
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

test('UTF-16 with its byte-order mark, as Excel and PowerShell save it', async () => {
  const text = () =>
    Buffer.from('\ufeffTempérature\tb\tc\r\n0.5\t-1.25\t3\r\n4\t5.5\t6\r\n', 'utf16le');
  expect(valuesOf(await read('data.txt', text()))).toEqual(expected);
  expect(valuesOf(await read('data.csv', text().swap16()))).toEqual(expected);
  const json = Buffer.from('\ufeff[[0.5,-1.25,3],[4,5.5,6]]', 'utf16le');
  expect(valuesOf(await read('data.json', json))).toEqual(expected);
});

describe('a table of many pieces', () => {
  const rows = Array.from({ length: 9000 }, (_, row) => [row / 4, -row - 1, row % 7]);
  const textOf = (end: string) =>
    ['a,b,c,note,label', ...rows.map((row, at) => `${row},"é,${end}ü",${at % 3}`)].join(end);

  test.each<[string, () => any]>([
    ['LF', () => named('a.csv', textOf('\n'))],
    ['CR', () => named('a.csv', textOf('\r'))],
    ['UTF-16', () => named('a.csv', Buffer.from(`\ufeff${textOf('\r\n')}`, 'utf16le'))],
    ['a ZIP', () => zipSync({ 'a.csv': Buffer.from(textOf('\r\n')) })],
  ])('with line breaks in its notes is read whole: %s', async (_, make) => {
    const samples = await readSamples(model, make());
    expect(valuesOf(samples).join()).toBe(rows.join());
    expect(samples.every(({ label }, at) => label === at % 3)).toBe(true);
    expect(samples[8999].origin).toMatch(/^line 9001 /);
  });

  test.each([
    ['1,2', /2 values on line 30001/],
    ['1,2,3,4', /4 values on line 30001/],
    ['1,x,3', /'x' on line 30001/],
  ])('is refused for a late row of %s', async (row, message) => {
    await expectRefusal(read('a.csv', '10,2,3\r\n'.repeat(30_000) + row), 'bad-data', message);
  });
});

describe('columns', () => {
  const train = named('train.csv', 'a,b,c,label\n0.5,-1.25,3,0');

  test('of two tables are matched by heading', async () => {
    const files = [train, named('val.csv', 'label,C,a,b\n1,6,4,5.5')];
    expect(valuesOf(await readSamples(model, files))).toEqual(expected);
    expect(codesOf(await describeData(model, files))).toEqual([
      'column-order-assumed',
      'columns-reordered',
    ]);
    const partly = [train, named('val.csv', 'b,a,d\n1,2,3')];
    await expectRefusal(readSamples(model, partly), 'bad-data', /only partly 'a', 'b', 'c'/);
  });

  test.each([
    [',a,b\n0,5,6\n1,7,8', 'column 1'],
    ['Unnamed: 0,a,b\n3,5,6\n1,7,8', 'Unnamed: 0'],
    ['sample_id,a,b\n100,5,6\n101,7,8', 'sample_id'],
    [Array.from({ length: 8 }, (_, row) => `${row},5,6.5`).join('\n'), 'column 1'],
    ['a,b,class\n5,6,0\n7,8,1', 'class'],
    ['target,a,b\n0,5,6\n1,7,8', 'target'],
    ['x1,x2,y\n5,6,0\n7,8,1', 'y'],
  ])('of an index or a label do not stand in for a feature: %j', async (text, name) => {
    await expectRefusal(read('a.csv', text), 'bad-data', RegExp(`leaves out '${name}'.*--columns`));
    const [{ inputs }] = await readSamples(model, named('a.csv', text), { columns: ['1-3'] });
    expect(inputs[0].data).toHaveLength(3);
  });

  test('that are too many are listed, and can be picked', async () => {
    const file = named('a.csv', 'timestamp,c,a,b,Outcome\n1700,3,0.5,-1.25,2\n1760,6,4,5.5,0');
    const listed = /'timestamp', 'c', 'a', 'b', 'Outcome'.*--columns/;
    await expectRefusal(readSamples(model, file), 'bad-data', listed);
    const samples = await readSamples(model, file, {
      columns: ['a', 'b', '2'],
      labelColumn: 'outcome',
    });
    expect([valuesOf(samples), samples.map(({ label }) => label)]).toEqual([expected, [2, 0]]);
    await expectRefusal(readSamples(model, file, { columns: ['d'] }), 'bad-data', /no column 'd'/);
  });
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
  ['x2,y1,z0', ['column-order-assumed']],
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
  ['a word in a column of numbers', '1,2,3\nmany,2,3', /'many' on line 2/],
  ['a short row', '1,2,3\n\n4,5\n', /2 values on line 3, but 3 on line 1/],
  ['an empty cell', '1,2,3\n4,,6', /NaN at element 1 of line 2 of 'data.csv'/],
  ['thousands or decimals', '1,234;2;3\n4;5;6', /'1,234' on line 1.*decimals or thousands/],
  ['both marks', '1,5;2.5;3', /'1,5' on line 1 and '2.5' on line 1/],
  ['too many columns', '1,2,3,4\n5,6,7,8', /is \[2, 4\].*3 values a sample/],
  ['only a header', 'a,b,c\n', /no rows of numbers/],
  ['UTF-16 without its mark', Buffer.from('1,2,3', 'utf16le'), /not UTF-8/],
])('CSV with %s is refused with the cause', async (_, text, message) => {
  await expectRefusal(read('data.csv', text), 'bad-data', message);
});

test.each([
  ['data.json', '[[0.5,-1.25,3],[4,5.5,6]]'],
  ['data.json', '\ufeff[\r\n  [[0.5, -1.25, 3]],\r\n  [[4, 5.5, 6]]\r\n]\r\n'],
  ['data.json', '{"note": "hi", "files": ["a", "b"], "x": [[0.5,-1.25,3],[4,5.5,6]]}'],
  ['data.json', '{"samples": [{"x": [0.5,-1.25,3], "label": 1}, {"label": 0, "x": [4,5.5,6]}]}'],
  ['data.json', '[{"x": [0.5,-1.25,3], "note": null}, {"x": [4,5.5,6], "note": "checked"}]'],
  ['data.json', '[{"x": [0.5,-1.25,3], "note": "checked"}, {"x": [4,5.5,6]}]'],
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

test("a mask as Python's json module writes it", async () => {
  const text = '{"note": "NaN \\" Infinity", "x": [[0, -Infinity, -Infinity]]}';
  expect(valuesOf(await read('a.json', text))).toEqual([0, -Infinity, -Infinity]);
  await expectRefusal(read('a.json', '[[0, NaN, 1]]'), 'bad-data', /NaN at element 1/);
});

test('JSON Lines may end in CR, and a faulty one is named', async () => {
  expect(valuesOf(await read('a.jsonl', '[0.5,-1.25,3]\r[4,5.5,6]\r'))).toEqual(expected);
  await expectRefusal(read('a.jsonl', '[1,2,3]\n\n[1,2,'), 'bad-data', /^Line 3 of 'a.jsonl'/);
});
