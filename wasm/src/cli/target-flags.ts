import { type Command, Option } from 'commander';
import type { RuntimeName, TargetProfile } from '../types/target.js';
import { integerIn } from './arguments.js';

export interface TargetFlags {
  target?: RuntimeName;
  integerOnly?: boolean;
  perTensorFullyConnected?: boolean;
  batchSize?: number;
  oldestRuntimeVersion?: string;
}

export function addTargetFlags(command: Command): Command {
  return command
    .optionsGroup('Where it must run:')
    .addOption(
      new Option('--target <runtime>', 'LiteRT on a CPU or a GPU, or TFLite Micro').choices([
        'litert',
        'gpu',
        'micro',
      ]),
    )
    .option('--integer-only', 'no op may compute in float')
    .option('--per-tensor-fully-connected', 'one scale for each FULLY_CONNECTED weight')
    .option('--batch-size <n>', 'fix the first axis of every input', integerIn(1))
    .option('--oldest-runtime-version <x.y.z>', 'the oldest release that must load the model');
}

export function targetFrom(flags: TargetFlags): TargetProfile {
  const { target, integerOnly, perTensorFullyConnected, batchSize, oldestRuntimeVersion } = flags;
  return { runtime: target, integerOnly, perTensorFullyConnected, batchSize, oldestRuntimeVersion };
}
