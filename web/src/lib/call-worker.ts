import { wrap } from 'comlink';

/** Calls the one function that a fresh worker exposes, and ends the worker. */
export async function callWorker<F extends (...args: never[]) => unknown>(
  worker: Worker,
  args: Parameters<F>,
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<F>>> {
  const call = wrap(worker) as unknown as (...args: unknown[]) => Promise<Awaited<ReturnType<F>>>;
  const stopped = new Promise<never>((_resolve, reject) => {
    worker.onerror = ({ message }) => reject(new Error(message ?? 'A worker could not be loaded.'));
    signal?.addEventListener('abort', () => reject(signal.reason));
  });
  try {
    signal?.throwIfAborted();
    return await Promise.race([call(...args), stopped]);
  } finally {
    worker.terminate();
  }
}
