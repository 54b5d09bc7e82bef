import type { Progress } from 'bitpress';

export interface TimedProgress extends Progress {
  /** When this run of the stage was first seen, and how much was done by then. */
  since: { ms: number; done: number };
  /** When the stage will end at its pace so far. Like `since.ms`, by `performance.now()`. */
  endMs?: number;
}

/** The pace of a shorter stretch says too little. */
const LEAST_MS = 2000;

export function timed(next: Progress, last: TimedProgress | undefined, ms: number): TimedProgress {
  const { stage, done, total } = next;
  const goesOn = last?.stage === stage && last.total === total && last.done <= done;
  const since = goesOn ? last.since : { ms, done };
  const isKnown = ms - since.ms >= LEAST_MS && since.done < done && done < total;
  const endMs = ms + ((ms - since.ms) * (total - done)) / (done - since.done);
  return { ...next, since, endMs: isKnown ? endMs : undefined };
}

export function timeLeft(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  if (ms < 55_000) return `about ${Math.max(5 * Math.ceil(ms / 5000), 5)} s left`;
  return minutes < 120 ? `about ${minutes} min left` : `about ${Math.round(minutes / 60)} h left`;
}
