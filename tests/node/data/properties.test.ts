// What is written is read back whole, and a damaged file gets our error and no other.
import { readSamples, toNpy } from 'bitpress';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { named, passThrough, valuesOf } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const RUNS = { seed: 1, numRuns: 100 };
const WINDOW = 64;
const RATE = 8000;

const rowModel = await passThrough({ x: { shape: [1, 3] } });
const soundModel = await passThrough({ x: { shape: [1, WINDOW] } });

/** A file, and the values of all its samples. */
interface Written {
  name: string;
  contents: Uint8Array;
  values: number[];
}

/** Adding 0 turns a negative zero, which text does not keep, into a plain one. */
const value = fc.float({ noNaN: true, noDefaultInfinity: true }).map((own) => own + 0);
const rowsOf = (item: fc.Arbitrary<number>) =>
  fc.array(fc.tuple(item, item, item), { minLength: 1, maxLength: 40, size: 'max' });

const NOTES = ['checked', 'a, b; c', 'said "no"', 'two\nlines', 'é ü'];

const tables = fc
  .record({
    rows: rowsOf(value),
    notes: fc.array(fc.option(fc.constantFrom(...NOTES), { nil: '', freq: 2 })),
    noteColumn: fc.option(fc.nat(3)),
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
    top: fc.constantFrom('nothing', 'header', 'title and header'),
    encoding: fc.constantFrom<'utf8' | 'utf16le'>('utf8', 'utf16le'),
  })
  .filter(({ rows, top }) => top !== 'nothing' || rows[0].join() !== '0,1,2')
  .map(({ rows, notes, noteColumn, delimiter, lineEnd, top, encoding }): Written => {
    const lineOf = (cells: unknown[], note = '') => {
      const quoted = note && `"${note.replaceAll('"', '""')}"`;
      return (noteColumn === null ? cells : cells.toSpliced(noteColumn, 0, quoted)).join(delimiter);
    };
    const lines = [
      ...(top === 'title and header' ? ['Sensor export', ''] : []),
      ...(top === 'nothing' ? [] : [lineOf(['a', 'b', 'c'], 'note')]),
      // The notes are counted from the end, so that the first rows often have none.
      ...rows.map((row, at) => lineOf(row, notes[rows.length - 1 - at])),
    ];
    const contents = Buffer.from(`\ufeff${lines.join(lineEnd)}`, encoding);
    return { name: 'a.csv', contents, values: rows.flat() };
  });

const arrays = rowsOf(value).map((rows): Written => {
  const data = Float32Array.from(rows.flat());
  const contents = toNpy({ type: 'float32', shape: [rows.length, 3], data });
  return { name: 'a.npy', contents, values: rows.flat() };
});

const zips = fc
  .tuple(fc.array(arrays, { minLength: 1, maxLength: 4 }), fc.constantFrom<0 | 6>(0, 6))
  .map(([members, level]): Written => {
    const files = Object.fromEntries(
      members.map(({ contents }, at) => [`set/${at}.npy`, contents]),
    );
    const contents = zipSync(files, { level, mtime: '2020-01-01' });
    return { name: 'a.zip', contents, values: members.flatMap(({ values }) => values) };
  });

/** Values in steps of 1/128, which every form of WAV holds exactly. */
const recordings = fc
  .record({
    codes: fc.int8Array({ minLength: 3 * WINDOW, maxLength: 3 * WINDOW }),
    windows: fc.integer({ min: 1, max: 3 }),
    channels: fc.integer({ min: 1, max: 2 }),
    form: fc.constantFrom('i1', 'i2', 'i3', 'i4', 'f4', 'f8'),
    extensible: fc.boolean(),
    container: fc.constantFrom('RIFF', 'RIFX', 'RF64'),
  })
  .map(async ({ codes, windows, channels, ...options }): Promise<Written> => {
    const values = Array.from(codes.subarray(0, windows * WINDOW), (code) => code / 128);
    const data = Float32Array.from(values.flatMap((own) => Array(channels).fill(own)));
    const signal = { type: 'float32', shape: [values.length, channels], data };
    const contents = await judge('data_files.wav', { signal, rate: RATE, ...options });
    return { name: 'a.wav', contents, values };
  });

const read = async (name: string, contents: Uint8Array) =>
  valuesOf(
    await readSamples(name.endsWith('.wav') ? soundModel : rowModel, named(name, contents), {
      audioRate: RATE,
    }),
  );

/** Most damage goes near either end of a file, where its structure is. */
const place = fc.oneof(fc.nat(130), fc.integer({ min: -130, max: -1 }), fc.nat(1e6));
const offsetIn = ({ length }: Uint8Array, at: number) => ((at % length) + length) % length;

describe.each<[string, fc.Arbitrary<Written | Promise<Written>>]>([
  ['a table', tables],
  ['an array', arrays],
  ['a ZIP', zips],
  ['a WAV file', recordings],
])('%s', (form, files) => {
  test('is read back whole', () =>
    fc.assert(
      fc.asyncProperty(files, async (file) => {
        const { name, contents, values } = await file;
        expect(await read(name, contents)).toEqual(values);
      }),
      RUNS,
    ));

  test('with wrong bytes is read or gets our error', () =>
    fc.assert(
      fc.asyncProperty(
        files,
        fc.array(fc.tuple(place, fc.nat(255)), { minLength: 1, maxLength: 4 }),
        async (file, changes) => {
          const { name, contents, values } = await file;
          const damaged = Uint8Array.from(contents);
          for (const [at, byte] of changes) damaged[offsetIn(damaged, at)] = byte;
          const result = await read(name, damaged).catch((error) => error);
          if (result instanceof Error) {
            expect(result).toMatchObject({ kind: expect.stringMatching(/^(bad-data|limit)$/) });
          } else if (form === 'a ZIP') {
            // Checksums guard the contents. A changed name can only drop or move a whole member.
            expect(values).toEqual(expect.arrayContaining(result));
          } else {
            expect(result.every(Number.isFinite)).toBe(true);
          }
        },
      ),
      { ...RUNS, numRuns: 300 },
    ));

  // A table states no length, so one that is cut at the end of a row is only a shorter table.
  if (form === 'a table') return;

  test('that is cut short is refused', () =>
    fc.assert(
      fc.asyncProperty(files, place, async (file, at) => {
        const { name, contents } = await file;
        const cut = contents.subarray(0, offsetIn(contents, at));
        await expect(read(name, cut)).rejects.toMatchObject({ kind: 'bad-data' });
      }),
      RUNS,
    ));
});

test("an array of any of NumPy's types, byte orders and layouts is read back whole", () =>
  fc.assert(
    fc.asyncProperty(
      rowsOf(fc.nat(127)),
      fc.constantFrom('u1', 'i1', 'i2', 'u4', 'i8', 'f2', 'f4', 'f8'),
      fc.constantFrom('<', '>'),
      fc.constantFrom('C', 'F'),
      async (array, type, byteOrder, order) => {
        const contents = await judge('data_files.npy', { array, dtype: byteOrder + type, order });
        expect(await read('a.npy', contents)).toEqual(array.flat());
      },
    ),
    RUNS,
  ));
