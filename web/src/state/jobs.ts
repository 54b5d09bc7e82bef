import { computed, signal, type Signal } from '@preact/signals';
import type { Progress } from 'bitpress';
import { timed, type TimedProgress } from '../lib/time-left';
import { messageOf } from '../lib/wording';
import { dismissNotices, tell } from './messages';

interface JobInfo {
  title: string;
  /** The heading of the message that a failure becomes. */
  failure: string;
  /** The file of the model that it works on. Closing that model cancels it. */
  file?: Blob;
}

export interface Job extends JobInfo {
  progress: Signal<TimedProgress | undefined>;
  cancel: () => void;
}

export interface JobControls {
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
}

export const jobs = signal<Job[]>([]);
export const isBusy = computed(() => jobs.value.length > 0);

/** Runs work with a progress bar and a Cancel button. After a failure or a cancel it gives nothing. */
export async function runJob<T>(
  info: JobInfo,
  work: (controls: JobControls) => Promise<T>,
): Promise<T | undefined> {
  const abort = new AbortController();
  const job: Job = { ...info, progress: signal(), cancel: () => abort.abort() };
  jobs.value = [...jobs.value, job];
  const onProgress = (next: Progress) =>
    (job.progress.value = timed(next, job.progress.value, performance.now()));
  try {
    return await work({ signal: abort.signal, onProgress });
  } catch (error) {
    if (!abort.signal.aborted) tell({ tone: 'error', title: info.failure, text: messageOf(error) });
    return undefined;
  } finally {
    jobs.value = jobs.value.filter((other) => other !== job);
  }
}

/** For a job that the user starts afresh: the notices of earlier ones no longer apply. */
export const startJob: typeof runJob = (info, work) => {
  dismissNotices();
  return runJob(info, work);
};
