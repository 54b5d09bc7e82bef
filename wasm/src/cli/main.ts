#!/usr/bin/env node
import { constants } from 'node:os';
import { Command, CommanderError } from 'commander';
import { BitpressError } from '../errors.js';
import { addMicroCommands } from './micro-commands.js';
import { printError } from './terminal.js';

const EXIT_BAD_INPUT = 1;
const EXIT_BAD_USAGE = 2;

const program = new Command('bitpress')
  .description('Quantizes .tflite (LiteRT) models, and proves the result by running it.')
  .version(PACKAGE_VERSION)
  .showHelpAfterError('Add --help to see the usage and examples.')
  .exitOverride();
addMicroCommands(program);

// Exiting, unlike dying of the signal, lets a half-written output be removed.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  printError(`Cannot write to standard output: ${error.message}`);
  process.exitCode = EXIT_BAD_INPUT;
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_BAD_USAGE;
  } else if (error instanceof BitpressError) {
    printError(error.message);
    process.exitCode = EXIT_BAD_INPUT;
  } else {
    throw error;
  }
}
