import { effect, signal, untracked, type ReadonlySignal } from '@preact/signals';
import type { Outcome } from './use-async';

/**
 * Loads again whenever a signal changes that `load` reads before it first waits. It returns
 * undefined when there is nothing to load.
 */
export function asyncSignal<T>(load: () => Promise<T> | undefined): ReadonlySignal<Outcome<T>> {
  const outcome = signal<Outcome<T>>({ pending: false });
  effect(() => {
    let current = true;
    const loading = load();
    outcome.value = { value: loading && untracked(() => outcome.value.value), pending: !!loading };
    loading?.then(
      (value) => current && (outcome.value = { value, pending: false }),
      (error: Error) => current && (outcome.value = { error, pending: false }),
    );
    return () => void (current = false);
  });
  return outcome;
}
