import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { host } from '#host';
import { compress, decompress } from '../api/compression.js';
import { exportFirmware } from '../api/firmware.js';
import { pathsIn } from '../data/post.js';
import { writeTo } from '../engine/files.js';
import { ioError } from '../errors.js';
import type { CompressOptions } from '../types/compression.js';
import type { FirmwareOptions } from '../types/firmware.js';
import { badUsage, collect, examples, integerIn } from './arguments.js';
import { addCheckCommand } from './check-command.js';
import { addDataFlags, type DataFlags, dataFrom, dataOptionsFrom } from './data-flags.js';
import { compressionText, firmwareText } from './micro-text.js';
import { withJsonFile } from './side-file.js';
import { print, printWarnings, progressBar } from './terminal.js';

interface CompressFlags
  extends DataFlags, Pick<CompressOptions, 'bits' | 'form' | 'lossless' | 'allowDegraded'> {
  output: string;
  spec?: string;
  calibration?: string[];
  report?: string;
}

async function runCompress(model: string, flags: CompressFlags) {
  const { output, bits, spec, form, lossless, allowDegraded } = flags;
  if (bits === undefined && spec === undefined) badUsage("give '--bits <n>' or '--spec <file>'");
  const calibration = dataFrom(flags.calibration);
  const options = {
    ...dataOptionsFrom(flags),
    ...progressBar,
    output,
    bits,
    spec,
    form,
    lossless,
    allowDegraded,
  };
  const { report } = await withJsonFile(
    flags.report,
    [model, output, spec, flags.labels, ...pathsIn(calibration)],
    () => compress(model, { ...options, calibration }),
    (result) => result.report,
  );
  print(compressionText(report, output));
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

async function runFirmware(
  model: string,
  { output, ...options }: FirmwareOptions & { output: string },
) {
  const firmware = await exportFirmware(model, options);
  const paths = firmware.files.map(({ name }) => join(output, name));
  for (const path of paths) host.checkDistinct(path, [model]);
  await mkdir(output, { recursive: true }).catch((error) => {
    throw ioError(`create '${output}'`, error);
  });
  await writeTogether(firmware.files.map(({ text }, at) => ({ path: paths[at], text })));
  print(firmwareText(firmware, paths));
}

function addCompressCommand(program: Command) {
  const bits = new Option('--bits <n>', 'compress what gains from it, with indices of 1 to 7 bits');
  const form = new Option('--form <form>', 'DECODE ops, or the older COMPRESSION_METADATA');
  const command = program
    .command('compress')
    .description('store weights as look-up tables, for TFLite Micro')
    .argument('<model>', 'as a rule an int8 model')
    .requiredOption('-o, --output <file>', 'where to write the result')
    .addOption(bits.argParser(integerIn(1, 7)).conflicts('spec'))
    .option('--spec <file>', "the tensors to compress, in TFLite Micro's YAML")
    .addOption(form.choices(['decode', 'metadata']).default('decode'))
    .option('--lossless', 'leave tensors that have too many distinct values')
    .option(
      '-c, --calibration <[name=]path>',
      'samples that steer and check it (repeatable)',
      collect,
    )
    .option('--allow-degraded', 'write even a result whose outputs are useless')
    .option('--report <file>', 'write all that was done and measured as JSON');
  addDataFlags(command)
    .addHelpText(
      'after',
      examples(
        'compress int8.tflite -o small.tflite --bits 4 --calibration samples.npy',
        'compress int8.tflite -o small.tflite --spec tensors.yaml --lossless',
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

  program
    .command('firmware')
    .description('write a model as C source, with its op resolver, scaling and arena size')
    .argument('<model>', 'a model that TFLite Micro runs')
    .requiredOption('-o, --output <folder>', 'where to write NAME.h, NAME.c and NAME_ops.h')
    .option('--name <name>', 'starts each file name and identifier', 'model')
    .option('--strip', 'leave out names and other bytes that the device never reads')
    .option('--force', 'go on although the stock kernels cannot run the model')
    .addHelpText('after', examples('firmware int8.tflite -o src/model --name keywords --strip'))
    .action(runFirmware);
}
