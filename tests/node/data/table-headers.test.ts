// Where a table starts, what is left out of it, and that the user is told.
import { describeData, readSamples } from 'bitpress';
import { expect, test } from 'vitest';
import { codesOf, expectRefusal, named, passThrough, valuesOf } from '../../support/data.ts';

const model = await passThrough({ x: { shape: [1, 3] } });
const fileOf = (...lines: string[]) => named('a.csv', lines.join('\n'));
const readNote = async (data: any) =>
  (await describeData(model, data)).warnings.filter(({ code }) => code === 'table-read');

test.each([
  ['a header', ['time,a,b,c,note'], ','],
  ['no header', [], ','],
  ['a header, and no delimiter before an empty note', ['time,a,b,c,note'], ''],
])('one late note does not hide the rows above it, with %s', async (_, header, end) => {
  const rows = Array.from({ length: 1000 }, (_, row) => [row / 4, 0.5, -row - 1]);
  const lines = rows.map((row, at) => `day ${at}.,${row}${at === 950 ? ',serviced' : end}`);
  expect(valuesOf(await readSamples(model, fileOf(...header, ...lines)))).toEqual(rows.flat());
});

test.each([
  ['a header', ['site,a,b,c'], /NaN at element 0 of line 2/],
  ['no header', [], /NaN at element 0 of line 1/],
])('an empty cell in the first row is NaN, with %s', async (_, header, message) => {
  const file = fileOf(...header, 'North,,2.5,3', 'South,4,5,6', 'Hall,7,8,9');
  await expectRefusal(readSamples(model, file), 'bad-data', message);
});

test.each(
  Object.entries({
    'a headed column that is empty': 'date,site,a,b,c\nMay,,0,1,2\nJune,,4,5,6',
    'a first sample like numbered headings': ',a,b,c\n0,0,1,2\n1,4,5,6',
    'a title that is wider than the table': 'One, two, three, four, five\n\na,b,c\n0,1,2\n4,5,6',
    'settings above the header': 'Rate,50,\nGain,2,\na,b,c\n0,1,2\n4,5,6',
    "row numbers headed '#'": '#,a,b,c\n1,0,1,2\n2,4,5,6',
  }),
)('a table with %s', async (_, text) => {
  expect(valuesOf(await readSamples(model, fileOf(text)))).toEqual([0, 1, 2, 4, 5, 6]);
});

test('a first row of text, 0 and 1 is a sample', async () => {
  const narrow = await passThrough({ x: { shape: [1, 2] } });
  expect(valuesOf(await readSamples(narrow, fileOf('May,0,1', 'June,4,5')))).toEqual([0, 1, 4, 5]);
});

test('the summary and a warning say what was read and what was left out', async () => {
  const header = 'site,a,b,c,label';
  const file = fileOf(
    ...['Run,7', header, ',m,m,kg,', 'North,1,2,3,0', '# 9,9,9,9,9', 'Subtotal,1,2,3,'],
    ...[header, 'South,4,5,6,1', 'Grand Total:,5,7,9,'],
  );
  expect(valuesOf(await readSamples(model, file))).toEqual([1, 2, 3, 4, 5, 6]);
  expect((await describeData(model, file)).tables).toMatchObject([
    { rows: 2, headerLine: 2, columns: ['a', 'b', 'c'], columnsLeftOut: ['site'] },
  ]);
  expect((await readNote(file))[0].message).toBe(
    "Read 2 rows of 'a.csv', below the header on line 2. Used: 'a', 'b', 'c'. Labels: 'label'. " +
      "Left out: 'site'; line 1 (above the table); line 3 (words below the header); " +
      'line 5 (comment); lines 6, 9 (total); line 7 (repeated header).',
  );
});

test('a header of numbers is mentioned, and a table that is read whole is not', async () => {
  expect((await readNote(fileOf('0,1,2', '4,5,6')))[0].message).toMatch(/header on line 1/);
  expect(await readNote(fileOf('a,b,c', '4,5,6'))).toEqual([]);
  expect(valuesOf(await readSamples(model, fileOf('0,1,2')))).toEqual([0, 1, 2]);
});

test('of many tables, those that lose lines are described first', async () => {
  const files = Array.from({ length: 9 }, (_, at) =>
    named(`${at}.csv`, `site,a,b,c\nNorth,1,2,3${at === 7 ? '\nTotal,1,2,3' : ''}`),
  );
  const messages = (await readNote(files)).map(({ message }) => message);
  expect(messages).toHaveLength(4);
  expect(messages[0]).toMatch(/'7.csv'.*line 3 \(total\)/);
  expect(messages[3]).toMatch(/'2.csv', '3.csv', '4.csv' and 3 more/);
});

test.each(['Gesamt', ''])('a last row of sums that is headed %j is named', async (name) => {
  const rows = ['site,a,b,c', 'x,1.25,2,3', 'y,4,5,6', 'z,7,8,-1'];
  const { warnings } = await describeData(model, fileOf(...rows, `${name},12.25,15,8`));
  expect(warnings).toContainEqual({
    code: 'total-suspected',
    message: expect.stringMatching(/^Line 5 of 'a.csv'/),
  });
  const plain = await describeData(model, fileOf(...rows, `${name},12.25,1,2`));
  expect(codesOf(plain)).not.toContain('total-suspected');
});

test('a stray quotation mark does not join rows', async () => {
  const file = fileOf('a,b,c,note', '1,2,3,"loose', '4,5,6,', '7,8,9,"fine"', '');
  await expectRefusal(readSamples(model, file), 'bad-data', /quotation mark on line 2/);
});

test('a late number among the notes of a table of labels does not hide the rows above it', async () => {
  const data = fileOf(...Array.from({ length: 30 }, (_, row) => `${row}.5,2,3`));
  const names = ['cat', 'dog', 'eel'];
  const rows = Array.from({ length: 30 }, (_, row) => `${names[row % 3]},${row === 25 ? 7 : ''}`);
  const labels = named('labels.csv', ['label,note', ...rows].join('\n'));
  const samples = await readSamples(model, data, { labels });
  expect(samples.map(({ label }) => label)).toEqual(rows.map((_, row) => row % 3));
});
