import {
  buffersOfSamples,
  type EngineReply,
  type FromWorker,
  type ToWorker,
} from '../engine/protocol.js';
import type { Loaded } from '../data/dataset.js';
import { BitpressError, messageOf } from '../errors.js';
import { Core } from './core.js';
import type { WorkerHost } from './reader.js';
import { createTasks, type Tasks } from './tasks.js';

const ALLOCATION_FAILURE = /allocat|out of memory|invalid (typed )?array length/i;

/** After a trap or a failed allocation the engine's state is not to be trusted: it is `fatal`. */
function describeFailure(id: number, error: unknown): FromWorker {
  if (error instanceof BitpressError) {
    const fatal = error.kind === 'out-of-memory' || error.kind === 'internal';
    return { id, kind: error.kind, message: error.message, fatal };
  }
  const cause = messageOf(error);
  return ALLOCATION_FAILURE.test(cause)
    ? { id, kind: 'out-of-memory', message: `Out of memory: ${cause}`, fatal: true }
    : { id, kind: 'internal', message: `A fault in Bitpress: ${cause}`, fatal: true };
}

function buffersOf(value: unknown): ArrayBuffer[] {
  if (value instanceof Uint8Array) return [value.buffer as ArrayBuffer];
  const arrays = (value as Partial<EngineReply> | undefined)?.arrays ?? [];
  return arrays.map(({ data }) => data.buffer as ArrayBuffer);
}

/** Returns the worker's message handler. The first message brings the engine. */
export function serve(host: WorkerHost): (message: ToWorker) => void {
  let tasks: Promise<Tasks>;
  let queue = Promise.resolve();

  async function perform(id: number, name: string, args: unknown[]) {
    try {
      const task = (await tasks)[name as keyof Tasks] as (...args: unknown[]) => unknown;
      const value = await task(...args);
      host.post(
        { id, value },
        name === 'loadSamples' ? buffersOfSamples((value as Loaded).samples) : buffersOf(value),
      );
    } catch (error) {
      host.post(describeFailure(id, error));
    }
  }

  return (message) => {
    if ('module' in message) {
      tasks = Core.start(host, message.build, message.module).then(createTasks);
    } else {
      queue = queue.then(() => perform(message.id, message.task, message.args));
    }
  };
}
