// Every ```js block in the manual and every example in --help is run.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { calibrate, compress, inspect } from 'bitpress';
import { describe, expect, test } from 'vitest';
import { bitpress, exampleFiles, projectRoot, runIn } from '../../support/command.ts';
import { folderWith, randomPixels, writeFiles } from '../../support/data.ts';
import { judge } from '../../support/judge.mjs';

const files = await exampleFiles();

const shapes = Object.fromEntries(
  ['shapes.tflite', 'shapes.zip'].map((name) => [
    name,
    readFileSync(join(projectRoot, 'web/example', name)),
  ]),
);

const pagesIn = (folder: string) =>
  readdirSync(join(projectRoot, folder)).flatMap((name) =>
    name.endsWith('.md') ? join(folder, name) : [],
  );
const blocks = ['.', 'docs'].flatMap(pagesIn).flatMap((page) => {
  const text = readFileSync(join(projectRoot, page), 'utf8');
  return [...text.matchAll(/^```js\n([^]*?)^```/gm)].map((match) => ({
    place: `${page}:${text.slice(0, match.index).split('\n').length}`,
    code: match[1],
  }));
});

test.each(blocks)('the example at $place runs', async ({ code }) => {
  const folder = folderWith({ ...files, ...shapes, 'example.mjs': code });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(projectRoot, join(folder, 'node_modules/bitpress'));
  const run = await runIn(folder, process.execPath, ['example.mjs']);
  expect(run.code, run.stderr).toBe(0);
});

describe('--help', async () => {
  const { stdout } = await bitpress(projectRoot, '--help');
  const commands = [
    ...stdout.split('Commands:')[1].matchAll(/^ {2}(?!help|bitpress)([a-z]+) /gm),
  ].map(([, name]) => name);
  const statistics = JSON.stringify(
    (await calibrate(files['model.tflite'], files['samples.npy'])).statistics,
  );
  const photos = await Promise.all(
    [1, 2, 3, 4].map((seed) => judge('data_files.png', { pixels: randomPixels(9, 9, seed) })),
  );

  const int8 = files['quantized.tflite'];
  const { model: compressed } = await compress(int8, { bits: 4 });
  const { tensors } = (await inspect(int8)).subgraphs[0];
  const weight = tensors.find(({ role, type }) => role === 'constant' && type === 'int8')!;
  const spec = `tensors: [{subgraph: 0, tensor: ${weight.index}, compression: [{lut: {index_bitwidth: 7}}]}]`;

  test.each(commands)('of %s has examples that run, and the pinned flags', async (command) => {
    const help = (await bitpress(projectRoot, `${command} --help`)).stdout;
    const flags = [...help.matchAll(/^ {2}(-\S.*?)(?: {2}|$)/gm)].map(([, flag]) => flag);
    expect(flags).toMatchSnapshot();

    const examples = [...help.split('Examples:')[1].matchAll(/^ {2}bitpress (.*)/gm)];
    expect(examples.length).toBeGreaterThan(0);
    for (const [, line] of examples) {
      const folder = folderWith({
        ...files,
        'stats.json': statistics,
        'more-stats.json': statistics,
      });
      writeFiles(
        folder,
        Object.fromEntries(photos.map((photo, at) => [`photos/${at}.png`, photo])),
      );
      writeFiles(folder, { 'int8.tflite': int8, 'small.tflite': compressed, 'tensors.yaml': spec });
      // `check` succeeds only on a model that its target runs.
      if (command === 'check') writeFiles(folder, { 'model.tflite': int8 });
      const run = await bitpress(folder, line);
      expect(run.code, `${line}\n${run.stderr}`).toBe(0);
    }
  });
});
