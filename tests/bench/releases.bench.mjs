// The table of releases against old wheels: each form that it lets through must be right on each.
// Arguments: a regex for the wheels, and one for the forms' titles.
import { fileURLToPath } from 'node:url';
import { checkTarget } from 'bitpress';
import { buildSync } from 'esbuild';
import { oldRuntime } from '../../scripts/lib/toolchain.mjs';
import { judge } from '../support/judge.mjs';
import { inScratchFolder } from './support/command.mjs';
import { printTable } from './support/measure.mjs';

/** Each wheel, and the TensorFlow release that it counts as. */
const WHEELS = [
  ...['2.7.0', '2.8.0', '2.9.1', '2.10.0', '2.11.0', '2.12.0', '2.13.0', '2.14.0'].map(
    (release) => [`tflite-runtime==${release}`, release],
  ),
  ...['1.0.1', '1.1.2', '1.2.0', '1.3.0'].map((number) => [`ai-edge-litert==${number}`, '2.18.0']),
  ...['1.4.0', '2.0.3'].map((number) => [`ai-edge-litert==${number}`, '2.20.0']),
];

const bundle = new URL('../dist/forms.mjs', import.meta.url);
buildSync({
  entryPoints: [fileURLToPath(new URL('../node/target/forms.ts', import.meta.url))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  format: 'esm',
  packages: 'external',
  external: ['bitpress'],
});
const { forms, modelOf, titleOf } = await import(bundle);

const [wheelPattern = '', formPattern = ''] = process.argv.slice(2);
const cases = [];
for (const form of forms.filter((one) => new RegExp(formPattern).test(titleOf(one)))) {
  // What is written for any runtime, and what is written instead for an old one.
  const plain = await modelOf(form);
  const add = ({ model, samples }) =>
    cases.push({ title: titleOf(form), model, sample: samples[0] });
  add(plain);
  const fitted = await modelOf(form, { oldestRuntimeVersion: '2.7.0' }).catch((error) => {
    if (!/would quantize no op|would not run on the target/.test(error.message)) throw error;
  });
  if (fitted && Buffer.compare(fitted.model, plain.model) !== 0) add(fitted);
}

const rows = await inScratchFolder(async (folder) => {
  await judge('targets.write_cases', { cases, folder });
  const table = [];
  for (const [pin, release] of WHEELS.filter(([name]) => new RegExp(wheelPattern).test(name))) {
    const place = { ...oldRuntime(pin), package: pin.split('==')[0].replaceAll('-', '_') };
    const findings = await judge('targets.on_old_release', { ...place, folder });
    const counts = { passed: 0, wronglyPassed: 0, needlesslyRefused: 0 };
    for (const [at, { title, model }] of cases.entries()) {
      const { runs } = await checkTarget(model, { oldestRuntimeVersion: release });
      const isRight = findings[at] === 'right';
      if (runs) counts.passed++;
      if (!runs && isRight) counts.needlesslyRefused++;
      if (!runs || isRight) continue;
      counts.wronglyPassed++;
      console.log(`${title} passes the check, and is ${findings[at]} on ${pin}`);
      process.exitCode = 1;
    }
    table.push([pin, release, ...Object.values(counts)]);
  }
  return table;
});
const header = ['Wheel', 'Counts as', 'Passed', 'Passed, yet fails', 'Refused, yet right'];
printTable(`${cases.length} models of one op`, header, rows);
