#!/usr/bin/env node
// First, as the engine's build is chosen when its module loads.
import './v8-flags.js';
import { constants } from 'node:os';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { BitpressError } from '../errors.js';
import { addCalibrateCommand } from './calibrate-command.js';
import { addInspectCommand } from './inspect-command.js';
import { addInterfaceCommand } from './interface-command.js';
import { addMergeCommand } from './merge-command.js';
import { addMicroCommands } from './micro-commands.js';
import { addQuantizeCommand } from './quantize-command.js';
import { printError } from './terminal.js';
import { addValidateCommand } from './validate-command.js';

const EXIT_BAD_INPUT = 1;
const EXIT_BAD_USAGE = 2;
const USAGE_HINT = 'Add --help to see the usage and examples.';

const program = new Command('bitpress')
  .description('Quantizes .tflite (LiteRT) models, and proves the result by running it.')
  .version(PACKAGE_VERSION)
  .showHelpAfterError(USAGE_HINT)
  .exitOverride();
addQuantizeCommand(program);
addCalibrateCommand(program);
addMergeCommand(program);
addValidateCommand(program);
addInspectCommand(program);
addInterfaceCommand(program);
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

// AI Edge Quantizer's command has flags only.
const args = process.argv.slice(2);
const isAeqForm = args[0]?.startsWith('--') && args.some((arg) => /^--model_file(=|$)/.test(arg));

try {
  await program.parseAsync(isAeqForm ? ['quantize', ...args] : args, { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) {
    // Commander has printed its own; this kind comes from a command's action.
    if (error instanceof InvalidArgumentError) printError(error.message, USAGE_HINT);
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_BAD_USAGE;
  } else if (error instanceof BitpressError) {
    printError(error.message);
    process.exitCode = EXIT_BAD_INPUT;
  } else {
    throw error;
  }
}
