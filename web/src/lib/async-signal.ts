import { effect, signal, untracked, type ReadonlySignal } from '@preact/signals';
import type { Outcome } from './use-async';

/**
 * Loads again whenever a signal changes that `load` reads before it first waits. It returns
 * undefined when there is nothing to load. Its argument tells when its answer is no longer wanted.
 */
export function asyncSignal<T>(
  load: (stale: AbortSignal) => Promise<T> | undefined,
): ReadonlySignal<Outcome<T>> {
  const outcome = signal<Outcome<T>>({ pending: false });
  effect(() => {
    const stale = new AbortController();
    const loading = load(stale.signal);
    outcome.value = { value: loading && untracked(() => outcome.value.value), pending: !!loading };
    loading?.then(
      (value) => stale.signal.aborted || (outcome.value = { value, pending: false }),
      (error: Error) => stale.signal.aborted || (outcome.value = { error, pending: false }),
    );
    return () => stale.abort();
  });
  return outcome;
}
