import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { publint } from 'publint';
import { expect, test } from 'vitest';
import { exampleFiles, projectRoot } from '../../support/command.ts';
import { folderWith } from '../../support/data.ts';
import { expectJobWithoutRuntime, succeed, testInstalledPackage } from '../../support/package.ts';

let tarball: string;

/** npm always runs `prepare` when it packs, which would rebuild what other tests are running. */
async function pack(folder: string) {
  const copy = join(folder, 'packed');
  const manifest = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));
  for (const path of [...manifest.files, 'README.md', 'LICENSE'])
    cpSync(join(projectRoot, path), join(copy, path), { recursive: true });
  delete manifest.scripts.prepare;
  writeFileSync(join(copy, 'package.json'), JSON.stringify(manifest));
  return (tarball = join(copy, (await succeed(copy, 'npm', 'pack', '--silent')).trim()));
}

await testInstalledPackage(pack);

test('publint finds nothing', async () => {
  const bytes = new Uint8Array(readFileSync(tarball));
  const { messages } = await publint({ pack: { tarball: bytes.buffer }, strict: true });
  expect(messages).toEqual([]);
});

test('installed without the optional runtime, the default job runs and says so', async () => {
  const folder = folderWith({ ...(await exampleFiles()), 'package.json': '{}' });
  await succeed(
    folder,
    'npm',
    'install',
    '--prefer-offline',
    '--no-audit',
    '--omit=optional',
    tarball,
  );
  await expectJobWithoutRuntime(folder);
});
