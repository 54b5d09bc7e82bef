// The command's time and peak memory on a large CSV file, beside a small one.
// Arguments: its megabytes, and its columns of features.
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildModel } from 'bitpress';
import { randomArray, seededRandom } from '../support/arrays.mjs';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

const [megabytes = 400, columns = 64] = process.argv.slice(2).map(Number);
const ROWS_A_BLOCK = 1000;
const random = seededRandom(1);

const tensors = [
  { name: 'x', shape: [1, columns] },
  { name: 'w', shape: [8, columns], data: randomArray([8, columns], random).data },
  { name: 'y', shape: [1, 8] },
];
const operators = [{ op: 'FULLY_CONNECTED', inputs: ['x', 'w', null], outputs: ['y'] }];
const line = (cell) => `${Array.from({ length: columns }, (_, at) => cell(at)).join()}\n`;
const block = Array.from({ length: ROWS_A_BLOCK }, () => line(() => random().toFixed(6))).join('');

await inScratchFolder(async (folder) => {
  const [model, table, output] = ['model.tflite', 'table.csv', 'stats.json'].map((name) =>
    join(folder, name),
  );
  await buildModel(
    { subgraphs: [{ tensors, operators, inputs: ['x'], outputs: ['y'] }] },
    { output: model },
  );
  const rows = [];
  for (const size of [megabytes / 10, megabytes]) {
    const blocks = Math.ceil((size * 1e6) / block.length);
    writeFileSync(
      table,
      line((at) => `f${at}`),
    );
    for (let done = 0; done < blocks; done++) appendFileSync(table, block);
    const run = await measureCommand('calibrate', model, '-c', table, '-o', output);
    rows.push([size, blocks * ROWS_A_BLOCK, run.seconds, run.cpuSeconds, run.megabytes]);
  }
  printTable(
    `Calibrating on ${columns} columns`,
    ['CSV MB', 'Rows', 'Seconds', 'CPU seconds', 'Peak memory MB'],
    rows,
  );
});
