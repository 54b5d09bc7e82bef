// The entry point of every npm script: installs what a task needs, then runs it.
import { TaskError } from './lib/process.mjs';
import { installNodeModules } from './lib/toolchain.mjs';

try {
  installNodeModules();
  // Loaded only now, since the tasks import packages.
  const { tasks } = await import('./lib/tasks.mjs');
  const [name = '', ...args] = process.argv.slice(2);
  const task = tasks[name];
  if (!task) throw new TaskError(`Choose a task: ${Object.keys(tasks).join(', ')}`);
  await task(args);
} catch (error) {
  if (!(error instanceof TaskError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
