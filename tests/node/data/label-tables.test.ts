import { readSamples, toNpy } from 'bitpress';
import { expect, test } from 'vitest';
import { counting, expectRefusal, named, passThrough, valuesOf } from '../../support/data.ts';

const model = await passThrough({ x: { shape: [1, 3] } });
const filesOf = (...names: string[]) => names.map((name) => named(name, toNpy(counting([1, 3]))));
const labelsOf = async (data: any, table: string) =>
  (await readSamples(model, data, { labels: named('labels.csv', table) })).map(
    ({ label }) => label,
  );

test.each(
  Object.entries({
    'one-hot rows': '0,0,1\n1,0,0\n0,1,0',
    'one-hot rows as floats': '0.0e+00 0.0e+00 1.0e+00\n1.0e+00 0.0e+00 0.0e+00\n0.0 1.0 0.0',
    "one-hot rows with pandas' index and header": ',0,1,2\n0,0,0,1\n1,1,0,0\n2,0,1,0',
    'one-hot rows after file names': 'file,cat,dog,eel\n3.npy,0,1,0\n1.npy,0,0,1\n2.npy,1,0,0',
    'numbers that name the files': 'id,label\n3,1\n1,2\n2,0',
    'numbers that count the rows': ',label\n0,2\n1,0\n2,1',
    'other columns before the label': 'file,width,label\n1.npy,1,2\n2.npy,1,0\n3.npy,1,1',
    'other numbers after the label': 'file,label,x,y\n3.npy,1,0,0\n1.npy,2,1,1\n2.npy,0,2,2',
    'remarks after the label': 'label,remarks\n2,checked\n0,\n1,checked',
    'remarks before the label': 'remarks,label\nchecked,2\n,0\n,1',
    'a row of totals': 'id,label\n1,2\n2,0\n3,1\nTotal,3',
    'the label before the file name': 'label,image\n1,3.npy\n2,1.npy\n0,2.npy',
    'class names beside their indices': 'id,class,label\n1,eel,2\n2,cat,0\n3,dog,1',
    'a title, and a row of units': 'Labels\nfile,label\n-,-\n1.npy,2\n2.npy,0\n3.npy,1',
    "a spreadsheet's exponents": 'label\n2E+00\n0E+00\n1E+00',
    'a separator after each': 'label,\n2,\n0,\n1,',
    'one row under a title': 'labels\n2,0,1',
  }),
)('a table of labels with %s', async (_, table) => {
  expect(await labelsOf(filesOf('1.npy', '2.npy', '3.npy'), table)).toEqual([2, 0, 1]);
});

test.each([
  ['label\nNaN\n0\n1', /'NaN' on line 2/],
  ['label\n1.5\n0\n1', /'1.5' on line 2/],
  [
    'file,label\n1.npy,cat\n2.npy,dog',
    /2 names, 'cat', 'dog', but the model has 3 scores.*--classes/,
  ],
  ['1.npy,2\n0\n3.npy,1', /1 values on line 2, but 2 on line 1/],
  ['label\n', /holds no labels/],
])('the table of labels %j is refused with the cause', async (table, message) => {
  await expectRefusal(labelsOf(filesOf('1.npy', '2.npy', '3.npy'), table), 'bad-data', message);
});

test('a row of units does not hide the heading of the labels', async () => {
  const samples = await readSamples(model, named('data.csv', 'a,b,c,label\ng,g,g,-\n5,6,7,2'));
  expect([valuesOf(samples), samples[0].label]).toEqual([[5, 6, 7], 2]);
});

test('row numbers do not name a file that holds several samples', async () => {
  const stack = named('0.npy', toNpy(counting([3, 3])));
  expect(await labelsOf(stack, '0,2\n1,0\n2,1')).toEqual([2, 0, 1]);
});

test('folders tell files of one name apart', async () => {
  const files = filesOf('set/cat/1.npy', 'set/dog/1.npy');
  expect(await labelsOf(files, 'D:\\old\\dog\\1.npy,2\nD:\\old\\cat\\1.npy,0')).toEqual([0, 2]);
  expect(await labelsOf(files, 'dog/1.npy,2')).toEqual([undefined, 2]);
  await expectRefusal(labelsOf(files, 'cat/1.npy,0\ncat/1.npy,2'), 'bad-data', /more than once/);
});

test.each(['x,y,z,label', 'X,Y,Z,Class', 'x_acc,y_acc,z_acc,label', 'a,b,c,y_true'])(
  'only the last column of %s holds labels',
  async (header) => {
    const samples = await readSamples(model, named('data.csv', `${header}\n5,6,7,2\n8,9,3,0`));
    expect(valuesOf(samples)).toEqual([5, 6, 7, 8, 9, 3]);
    expect(samples.map(({ label }) => label)).toEqual([2, 0]);
  },
);

test('a quotation mark that is never closed does not hide the rows after it', async () => {
  const table = named('data.csv', 'a,b,c,note\n5,6,7,"loose\n8,9,3,fine\n');
  await expectRefusal(readSamples(model, table), 'bad-data', /line 2 that is never closed/);
});
