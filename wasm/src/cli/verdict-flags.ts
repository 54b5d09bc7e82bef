// The flags that bound a result's error, for every command that gives a verdict.
import type { Command } from 'commander';
import { numberIn } from './arguments.js';

export const addAccuracyFlag = (command: Command) =>
  command.option(
    '--max-accuracy-drop <points>',
    'fail a result that loses more top-1; without labels, every changed answer counts',
    numberIn(0, 100),
  );

export const addRefusalFlags = (command: Command) =>
  addAccuracyFlag(command).option('--allow-degraded', 'write even a result that fails its verdict');
