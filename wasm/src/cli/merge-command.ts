import type { Command } from 'commander';
import { mergeStatistics } from '../api/statistics.js';
import { writeText } from '../engine/files.js';
import { examples } from './arguments.js';
import { print } from './terminal.js';

async function run(files: string[], { output }: { output: string }) {
  await writeText(output, JSON.stringify(await mergeStatistics(files)));
  print(`Wrote ${output}`);
}

export function addMergeCommand(program: Command) {
  program
    .command('merge')
    .summary('join the statistics of several calibration runs')
    .description('Joins statistics files, as if their samples had been calibrated in one run.')
    .argument('<statistics...>', "files from 'bitpress calibrate' or AI Edge Quantizer")
    .requiredOption('-o, --output <file>', 'where to write the result')
    .addHelpText('after', examples('merge stats.json more-stats.json -o all.json'))
    .action(run);
}
