// The whole differential sweep. Arguments: a regex for the forms' titles, and the number of rounds.
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

// Beside the judges' folder and as deep as the support files, whose paths are relative.
const bundle = new URL('../dist/sweep.mjs', import.meta.url);
buildSync({
  entryPoints: [fileURLToPath(new URL('../support/sweep/sweep.ts', import.meta.url))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  format: 'esm',
  packages: 'external',
  external: ['bitpress'],
});
const { Sweep, sweepForms, titleOf } = await import(bundle);

const [pattern = '', rounds = '2'] = process.argv.slice(2);
const sweep = new Sweep();
const forms = (await sweepForms()).filter((form) => new RegExp(pattern).test(titleOf(form)));
for (const form of forms) {
  for (let round = 0; round < Number(rounds); round++) {
    for (const fault of await sweep.run(form, round, form.isLong ? 2 : 42)) {
      console.log(fault);
      process.exitCode = 1;
    }
  }
}
console.table({ forms: forms.length, ...sweep.counts });
