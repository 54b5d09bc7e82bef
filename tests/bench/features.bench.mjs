// CPU seconds of each feature, through the command and the module.
// Arguments: entries of the corpus, or models of the zoo.
import { join } from 'node:path';
import * as bitpress from 'bitpress';
import { inScratchFolder, measureCommand } from './support/command.mjs';
import { loadEntry } from './support/entries.mjs';
import { printTable } from './support/measure.mjs';

const STATIC = 'static_wi8_ai8';
const BLOCKS = 'dynamic_wi4b32_afp32';

const asFlags = (options) =>
  Object.entries(options).flatMap(([name, value]) => [
    `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`,
    ...(value === true ? [] : [value]),
  ]);

/** Each feature is the command's arguments and the module's call. Later ones read `int8`. */
function features({ model, calibration }, folder) {
  const [int8, other] = ['int8.tflite', 'other'].map((name) => join(folder, name));
  const writing = (name, input, given, output = other, call = bitpress[name]) => {
    const options = { ...given, output };
    return [[name, input, ...asFlags(options)], () => call(input, options)];
  };
  const quantizing = (options, output) =>
    writing('quantize', model, { ...options, allowDegraded: true }, output);
  const fromSamples = (options, output) => quantizing({ calibration, ...options }, output);
  return {
    Inspect: [['inspect', model], () => bitpress.inspect(model)],
    Calibrate: [
      ['calibrate', model, '-c', calibration, '-o', other],
      () => bitpress.calibrate(model, calibration),
    ],
    'Static int8': fromSamples({ recipe: STATIC }, int8),
    'Blocks of int4, no samples': quantizing({ recipe: BLOCKS }),
    'The default, no samples': quantizing({}),
    'The default': fromSamples({}),
    'Static int8, best effort': fromSamples({ recipe: STATIC, effort: 'best' }),
    'An SNR of 25 dB': fromSamples({ minSnr: 25 }),
    Validate: [
      ['validate', model, int8, '-d', calibration],
      () => bitpress.validate(model, int8, calibration),
    ],
    'Check for an Ethos-U55': [
      ['check', int8, '--target', 'ethos-u55'],
      () => bitpress.checkTarget(int8, 'ethos-u55'),
    ],
    Interface: writing('interface', int8, { io: 'uint8' }, other, bitpress.changeInterface),
    Compress: writing('compress', int8, { bits: 4, force: true, allowDegraded: true }),
    Firmware: [
      ['firmware', int8, '--force', '-o', join(folder, 'firmware')],
      () => bitpress.exportFirmware(int8, { force: true }),
    ],
  };
}

async function cpuSecondsOf(call) {
  const start = process.cpuUsage();
  await call();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

await bitpress.engineInfo();
for (const name of process.argv.length > 2 ? process.argv.slice(2) : ['vww']) {
  const files = await loadEntry(name);
  const rows = await inScratchFolder(async (folder) => {
    const measured = [];
    for (const [feature, [args, call]] of Object.entries(features(files, folder))) {
      const { cpuSeconds, megabytes } = await measureCommand(...args);
      measured.push([feature, cpuSeconds, megabytes, await cpuSecondsOf(call)]);
    }
    return measured;
  });
  printTable(name, ['Feature', 'Command, CPU seconds', 'Peak MB', 'Module, CPU seconds'], rows);
}
