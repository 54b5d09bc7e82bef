import type { Command } from 'commander';

export function addMicroCommands(program: Command) {
  void program;
}
