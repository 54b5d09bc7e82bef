import type { ComponentChildren } from 'preact';
import type { Outcome } from '../lib/use-async';
import { messageOf } from '../lib/wording';
import { Notice } from './notice';

interface Props<T> {
  outcome: Outcome<T | undefined>;
  children: (value: T) => ComponentChildren;
}

/** The value's view once it is there; until then a spinner, or else the error. */
export function Loaded<T>({ outcome: { value, error, pending }, children }: Props<T>) {
  if (error) return <Notice tone="error">{messageOf(error)}</Notice>;
  if (value !== undefined) return <>{children(value)}</>;
  return pending ? <div class="spinner" role="status" aria-label="Loading" /> : null;
}
