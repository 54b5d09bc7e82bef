import { type Command, Option } from 'commander';
import type { InterfaceType } from '../types/jobs.js';

export interface IoFlags {
  io?: InterfaceType;
  inputType?: InterfaceType;
  outputType?: InterfaceType;
}

const TYPES: InterfaceType[] = ['float32', 'int8', 'uint8', 'int16'];

export function addIoFlags(command: Command): Command {
  return command
    .addOption(new Option('--io <type>', 'the type of the inputs and outputs').choices(TYPES))
    .addOption(new Option('--input-type <type>', 'the type of the inputs alone').choices(TYPES))
    .addOption(new Option('--output-type <type>', 'the type of the outputs alone').choices(TYPES));
}
