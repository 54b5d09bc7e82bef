import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { folderOf } from './files.js';
import { textOf, type Visit } from './visit.js';

const COMMAND = fileURLToPath(new URL('../../wasm/dist/cli.js', import.meta.url));

/** Gives a function that runs the command on show beside the files, and reads one that it wrote. */
export async function shownCommand(user: Visit, files: Record<string, Uint8Array>) {
  await textOf(user.card('The same in a build script')).toContain(
    'the command writes the same bytes',
  );
  const command = await user.page.getByRole('group', { name: 'Command' }).innerText();
  const path = folderOf(files);
  return (output: string) => {
    const program = `"${process.execPath}" "${COMMAND}"`;
    execSync(command.replace('npx bitpress', program), { cwd: path(), stdio: 'pipe' });
    return readFileSync(path(output));
  };
}
