import { toNpy } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { prose, wordPieceJson } from '../support/texts.mjs';
import { denseFiles, fileOf, folderOf, unlabelledPictures, EXAMPLE_MODEL } from './files.js';
import { denseModel, denseSamples, SAMPLES, textClassifier } from './models.js';
import { textOf, visit } from './visit.js';

const reviews = Array.from({ length: 40 }, (_, at) => prose(8, at + 1).replace(/\s+/g, ' '));

const textFiles = async () => [
  fileOf('net.tflite', await textClassifier()),
  fileOf('tokenizer.json', wordPieceJson()),
];

describe('dropped files', () => {
  test('a text file is samples or class names by what it holds and by the model, and the page says which', async () => {
    const user = await visit();
    await user.drop(...(await textFiles()));
    await user.button('Remove tokenizer.json').waitFor();
    for (const [count, name] of [
      [40, 'classic_reviews.txt'],
      [30, 'class_reviews.txt'],
    ] as const) {
      await user.drop(fileOf(name, reviews.slice(0, count).join('\n')));
      await textOf(user.card('Messages')).toContain(`Using ${name} as sample text`);
      await user.page.getByText(`${count} samples`).waitFor();
    }
    await user.drop(fileOf('moods.txt', 'sad\nglad\n'));
    await textOf(user.card('Messages')).toContain('Using moods.txt as the names of the classes');
    await user.button('Remove class_reviews.txt').waitFor();

    await user.allowDegradedAhead();
    await user.quantize(/^No samples needed/);
    const worst = user.card('Where they differ').getByRole('listitem').first();
    await textOf(worst).toMatch(/Original\s+(sad|glad)[^]*Result\s+(sad|glad)/);
    const [index] = (await user.downloadJson('Report')).verdict.worstSamples;
    await textOf(worst.locator('blockquote')).toBe(reviews[index].trim());
  });

  test('a list of names that is too long loses its background line, or else leaves the names as they were', async () => {
    const user = await visit();
    await user.openExample();
    await user.drop(fileOf('labels.txt', 'background\nRound\nPlus\nBox\nPeak\nHoop\nBar\n'));
    await textOf(user.card('Messages')).toContain('Its first line, “background”, has no score.');
    await user.drop(fileOf('other_labels.txt', 'a\nb\nc\nd\ne\n'));
    await textOf(user.card('Messages')).toContain('It has 5 names, but the model has 6 scores.');
    await user.quantize();
    await textOf(user.card('Where they differ')).toMatch(
      /Original\s+(Round|Plus|Box|Peak|Hoop|Bar)/,
    );
    // The notices were about the files, and end with the next run.
    expect(await user.card('Messages').innerText()).toBe('');
  });

  test('two sets of samples that come before the model are both used', async () => {
    const user = await visit();
    await user.drop(fileOf('monday.npy', denseSamples(1, 30)));
    await user.page.getByText('Got monday.npy').waitFor();
    await user.drop(fileOf('tuesday.npy', denseSamples(2, 40)));
    await user.page.getByText('Got 2 files').waitFor();
    await user.open(70, fileOf('net.tflite', await denseModel(1)));
  });

  test('each file that cannot be used is named at once, and the others stay', async () => {
    const [model, good] = await denseFiles(1);
    const array = (shape: number[], data: Float32Array) => toNpy({ type: 'float32', shape, data });
    const user = await visit();
    await user.drop(model, fileOf('short.npy', array([2, 5], new Float32Array(10))));
    await user.page.getByText('Not usable', { exact: true }).waitFor();
    await user.tab('Data');
    await user.pickFiles(
      'Add files',
      good,
      fileOf('nan.npy', array([3, 48], new Float32Array(144).with(100, NaN))),
    );
    await textOf(user.setup).toMatch(
      /x1\.npy\s+100 usable samples\s+short\.npy\s+Not usable[^]*nan\.npy\s+Not usable[^]*NaN/,
    );
    expect(await user.button('Quantize').isDisabled()).toBe(true);
    for (const name of ['short.npy', 'nan.npy']) await user.button(`Remove ${name}`).click();
    await user.page.getByText(`${SAMPLES} samples`, { exact: true }).waitFor();
    await user.quantize();
  });

  test('a file that is skipped beside usable ones is named in the setup', async () => {
    const user = await visit();
    await user.open(SAMPLES, ...(await denseFiles(1)), fileOf('other.csv', '1,2\n'));
    await textOf(user.setup).toContain("'other.csv'");
  });

  test('a broken picture in a folder is named at once', async () => {
    const pictures = unlabelledPictures(6);
    const user = await visit();
    await user.drop(
      EXAMPLE_MODEL,
      folderOf({ ...pictures, '3.png': pictures['3.png'].slice(0, 60) })(),
    );
    await textOf(user.setup).toMatch(/5 usable samples\s+\S+\/3\.png\s+Not usable/);
  });

  test.each(['before', 'after'])(
    'a Hugging Face folder gives its tokenizer, %s the model',
    async (order) => {
      const [model] = await textFiles();
      const folder = folderOf({
        'bert/config.json': '{"model_type": "bert", "max": 3}',
        'bert/model.safetensors': 'weights',
        'bert/pytorch_model.bin': 'weights',
        'bert/onnx/model.onnx': 'weights',
        'bert/tokenizer.json': wordPieceJson(),
        'bert/tokenizer.model': 'an older form',
        'bert/tokenizer_config.json': '{"added_tokens": []}',
        'bert/vocab.txt': 'ba\nda\n',
        'bert/README.md': 'A model.',
      })('bert');
      const user = await visit();
      await user.drop(order === 'before' ? folder : model);
      await user.page
        .getByText('Now add the .tflite model')
        .or(user.button('Remove net.tflite'))
        .waitFor();
      await user.drop(order === 'before' ? model : folder);
      await user.button('Remove bert').waitFor();
      await user.button('Use random').waitFor();
      await user.open(40, fileOf('reviews.txt', reviews.join('\n')));
      expect(await user.page.getByRole('alert').count()).toBe(0);
    },
  );
});

test('the data view says what was read of a table, and what was left out', async () => {
  const rows = Array.from(
    { length: 30 },
    (_, row) => `<b>${row}</b>,${row % 7},${row % 5},${row / 9}`,
  );
  const table = ['# From the logger', '<i>id</i>,heat,flow,load', ...rows].join('\n');
  const user = await visit();
  await user.open(30, fileOf('net.tflite', await denseModel(1, '', 3)), fileOf('log.csv', table));
  await user.tab('Data');
  const read = user.card('What was read').getByRole('group', { name: 'log.csv' });
  await read.waitFor();
  expect(await read.getByRole('definition').allInnerTexts()).toEqual([
    '30, below the header on line 2',
    'heat, flow, load',
    'Columns: <i>id</i>\nComment lines: 1',
  ]);
});
