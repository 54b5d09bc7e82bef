import { signal, type Signal } from '@preact/signals';

/** A hook like `useState`, whose value outlives the view: there is one for each owner. */
export function keptState<T>(initial: T) {
  const kept = new WeakMap<object, Signal<T>>();
  return (owner: object) => {
    const state = kept.get(owner) ?? signal(initial);
    kept.set(owner, state);
    return [state.value, (next: T) => void (state.value = next)] as const;
  };
}
