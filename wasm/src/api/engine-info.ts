import { host } from '#host';
import { chosenBuild } from '../engine/engine-worker.js';
import { callEngine } from '../engine/job.js';

export interface EngineInfo {
  version: string;
  /** The WebAssembly SIMD build that this JavaScript engine runs. */
  build: 'simd' | 'relaxed';
  /** How many threads a job uses by default: 1 on a page that is not cross-origin isolated. */
  threads: number;
  /** The size of one idle worker's heap, and how much of it is in use. */
  heapBytes: number;
  usedBytes: number;
}

/** Also starts the engine, so a page can call it early to spare the first job the wait. */
export async function engineInfo(): Promise<EngineInfo> {
  const { result } = await callEngine('memoryUse', {});
  return {
    version: PACKAGE_VERSION,
    build: await chosenBuild,
    threads: host.canShareMemory ? host.cores : 1,
    ...result,
  };
}
