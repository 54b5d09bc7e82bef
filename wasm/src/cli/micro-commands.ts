import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { host } from '#host';
import { compress, decompress } from '../api/compression.js';
import { exportFirmware } from '../api/firmware.js';
import { pathsIn, sideFilesIn } from '../data/post.js';
import { writeTo } from '../engine/files.js';
import { ioError } from '../errors.js';
import { COMPRESS, EXPORT_FIRMWARE } from '../options/schema.js';
import { badUsage, examples } from './arguments.js';
import { addCheckCommand } from './check-command.js';
import { dataFrom, samplesFlag } from './data-flags.js';
import { addFlags, optionsFrom } from './flags.js';
import { compressionText, firmwareText } from './micro-text.js';
import { withReport } from './report-file.js';
import { print, printWarnings, progressBar } from './terminal.js';

interface CompressFlags {
  output: string;
  calibration?: string[];
  report?: string;
  fullNames?: boolean;
}

async function runCompress(model: string, flags: CompressFlags) {
  const { output } = flags;
  const calibration = dataFrom(flags.calibration);
  const options = { ...optionsFrom(flags, COMPRESS), ...progressBar, output, calibration };
  const { bits, spec } = options;
  if (bits === undefined && spec === undefined) badUsage("give '--bits <n>' or '--spec <file>'");
  const report = await withReport(
    flags.report,
    [model, output, spec, ...sideFilesIn(options), ...pathsIn(calibration)],
    () => compress(model, options),
  );
  print(compressionText(report, output, flags.fullNames));
  printWarnings(report.warnings);
}

async function runDecompress(model: string, { output }: { output: string }) {
  const { warnings } = await decompress(model, { ...progressBar, output });
  print(`Wrote ${output}`);
  printWarnings(warnings);
}

/** Replaces no file until all are written: an old array would still compile under a new header. */
async function writeTogether([first, ...rest]: { path: string; text: string }[]): Promise<void> {
  await writeTo(first.path, async ({ write }) => {
    await write(new TextEncoder().encode(first.text));
    if (rest.length > 0) await writeTogether(rest);
  });
}

async function runFirmware(model: string, flags: { output: string }) {
  const { output } = flags;
  const firmware = await exportFirmware(model, optionsFrom(flags, EXPORT_FIRMWARE));
  const paths = firmware.files.map(({ name }) => join(output, name));
  for (const path of paths) host.checkDistinct(path, [model]);
  await mkdir(output, { recursive: true }).catch((error) => {
    throw ioError(`create '${output}'`, error);
  });
  await writeTogether(firmware.files.map(({ text }, at) => ({ path: paths[at], text })));
  print(firmwareText(firmware, paths));
}

function addCompressCommand(program: Command) {
  const command = program
    .command('compress')
    .description('store weights as look-up tables for TFLite Micro, or cluster them for an Ethos-U')
    .argument('<model>', 'as a rule an int8 model')
    .requiredOption('-o, --output <file>', 'where to write the result')
    .addOption(samplesFlag('-c, --calibration', 'samples that steer and check it'))
    .option(
      '--report <file>',
      'write all that was done and measured as JSON, even of a refused result',
    )
    .option('--full-names', 'print the names of tensors whole');
  addFlags(command, COMPRESS)
    .addHelpText(
      'after',
      examples(
        'compress int8.tflite -o small.tflite --bits 4 --calibration samples.npy',
        'compress int8.tflite -o small.tflite --spec tensors.yaml --lossless',
        'compress int8.tflite -o small.tflite --bits 4 --target ethos-u55',
      ),
    )
    .action(runCompress);
}

export function addMicroCommands(program: Command) {
  addCheckCommand(program);
  addCompressCommand(program);

  program
    .command('decompress')
    .description('restore a plain model from one with look-up tables')
    .argument('<model>', 'a compressed model')
    .requiredOption('-o, --output <file>', 'where to write the result')
    .addHelpText('after', examples('decompress small.tflite -o plain.tflite'))
    .action(runDecompress);

  const firmware = program
    .command('firmware')
    .description('write a model as C source, with its op resolver, scaling and arena size')
    .argument('<model>', "a model that TFLite Micro runs, or Vela's output for an Ethos-U")
    .requiredOption('-o, --output <folder>', 'where to write NAME.h, NAME.c and NAME_ops.h');
  addFlags(firmware, EXPORT_FIRMWARE)
    .addHelpText('after', examples('firmware int8.tflite -o src/model --name keywords --strip'))
    .action(runFirmware);
}
