import type { RuntimeName } from './types/target.js';

/** Whether a runtime is one of Arm's Ethos-U NPUs. */
export const isEthosU = (
  runtime: RuntimeName | undefined,
): runtime is `ethos-${string}` & RuntimeName => runtime?.startsWith('ethos-') ?? false;
