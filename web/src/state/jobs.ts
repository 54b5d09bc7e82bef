import { computed, signal, type Signal } from '@preact/signals';
import type { Progress } from 'bitpress';
import { dismissErrors, tell } from './messages';

export interface Job {
  title: string;
  progress: Signal<Progress | undefined>;
  cancel: () => void;
}

export interface JobControls {
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
}

export const jobs = signal<Job[]>([]);
export const isBusy = computed(() => jobs.value.length > 0);

/**
 * Runs work with a progress bar and a Cancel button. A failure becomes a message under the heading
 * `failure`; then, and after a cancel, the result is undefined.
 */
export async function runJob<T>(
  { title, failure }: { title: string; failure: string },
  work: (controls: JobControls) => Promise<T>,
): Promise<T | undefined> {
  const abort = new AbortController();
  const job: Job = { title, progress: signal(), cancel: () => abort.abort() };
  jobs.value = [...jobs.value, job];
  try {
    return await work({ signal: abort.signal, onProgress: (next) => (job.progress.value = next) });
  } catch (error) {
    if (!abort.signal.aborted) tell({ tone: 'error', title: failure, text: messageOf(error) });
    return undefined;
  } finally {
    jobs.value = jobs.value.filter((other) => other !== job);
  }
}

/** For a job that the user starts afresh: the errors of earlier ones no longer apply. */
export const startJob: typeof runJob = (names, work) => {
  dismissErrors();
  return runJob(names, work);
};

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);
