import type { PostedRequest } from '../engine/protocol.js';
import type { Core } from './core.js';

/** All that the caller's thread can ask of a worker. */
export function createTasks(core: Core) {
  return {
    call: (name: string, request: PostedRequest) => core.call(name, request),
    endJob: () => core.endJob(),
  };
}

export type Tasks = ReturnType<typeof createTasks>;
