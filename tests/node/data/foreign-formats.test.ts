// Files that no decoder of ours reads are refused with their format, whatever their extension.
import { describeData, readSamples } from 'bitpress';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { expectRefusal, named, passThrough } from '../../support/data.ts';

const options = { audioRate: 16_000, image: { range: '0..1' } } as const;
const SHAPES: Record<string, number[]> = { jpg: [1, 4, 4, 3], wav: [1, 100], csv: [1, 3] };

test.each([
  ['heic', 'jpg', '\0\0\0\x1cftypheic\0\0\0\0mif1heicmiaf', /HEIC picture.*JPEG or PNG/],
  ['mp3', 'wav', 'ID3\x04\0\0\0\0\0\x23TSSE', /MP3 recording.*to WAV/],
  ['mp3', 'wav', '\xff\xfb\x90\x64\0\0\0\0', /MP3 recording.*to WAV/],
  ['flac', 'wav', 'fLaC\0\0\0\x22\x04\0\x04\0', /FLAC recording.*to WAV/],
  ['m4a', 'wav', '\0\0\0\x1cftypM4A \0\0\x02\0', /M4A recording.*to WAV/],
  ['opus', 'wav', 'OggS\0\x02\0\0\0\0', /Ogg recording.*to WAV/],
  ['parquet', 'csv', 'PAR1\x15\x04\x15\x80\x05', /Parquet table.*CSV or .npy/],
])('a .%s file, also when named .%s', async (extension, wrong, start, message) => {
  const model = await passThrough({ x: { shape: SHAPES[wrong] } });
  const contents = Buffer.from(start.padEnd(64, '\0'), 'latin1');
  for (const name of [`a.${extension}`, `a.${wrong}`, 'a']) {
    await expectRefusal(readSamples(model, named(name, contents), options), 'bad-data', message);
  }
  const folder = [1, 2].map((at) => named(`set/${at}.${extension}`, contents));
  await expectRefusal(describeData(model, folder, options), 'bad-data', message);
});

test('a spreadsheet is not opened as a ZIP, and headings are not taken for signatures', async () => {
  const model = await passThrough({ x: { shape: [1, 3] } });
  const book = named('a.xlsx', zipSync({ 'xl/workbook.xml': Buffer.from('<workbook/>') }));
  await expectRefusal(readSamples(model, book), 'bad-data', /spreadsheet.*Save it as CSV/);
  for (const header of ['PAR1,PAR2,PAR3', 'ID3\tb\tc']) {
    const row = [5, 6, 7].join(header.includes(',') ? ',' : '\t');
    expect(await readSamples(model, named('a.csv', `${header}\n${row}`))).toHaveLength(1);
  }
});
