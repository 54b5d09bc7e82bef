import { useEffect, useState } from 'preact/hooks';

export interface Outcome<T> {
  /** While `pending`, the value of the load before, so that a view does not flicker. */
  value?: T;
  error?: Error;
  pending: boolean;
}

/** Loads again whenever `inputs` change, and drops the answers that come too late. */
export function useAsync<T>(load: () => Promise<T> | T, inputs: unknown[]): Outcome<T> {
  const [outcome, setOutcome] = useState<Outcome<T>>({ pending: true });
  useEffect(() => {
    let current = true;
    setOutcome(({ value }) => ({ value, pending: true }));
    (async () => load())().then(
      (value) => current && setOutcome({ value, pending: false }),
      (error: Error) => current && setOutcome({ error, pending: false }),
    );
    return () => void (current = false);
  }, inputs);
  return outcome;
}
