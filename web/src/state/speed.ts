// Times a result beside the original until the figure repeats.
import { checkRuntime, readSamples } from 'bitpress';
import { LITERT } from '../lib/litert';
import { steadyTiming, type Timing } from '../lib/timing';
import { isBusy } from './jobs';
import { current, type Result } from './models';

const [LEAST_MS, MOST_MS] = [1000, 5000];
const LEAST_ROUNDS = 2;

/** Null where no figure repeated. */
const timings = new WeakMap<Blob, Timing | null>();

/** One of the user's own where there is one, since the size of an input may be left to the data. */
async function sampleFor({ source, samples }: Result) {
  if (!samples) return { random: 1 };
  const loaded = await readSamples(source.file, samples.data.input, {
    ...samples.options,
    count: 1,
  });
  return loaded.map(({ inputs, signature }) => ({ inputs, signature: signature || undefined }));
}

/** Undefined if the page turned to other work, which would disturb the timing. */
async function measure(model: Result) {
  const { source, file, samples } = model;
  const options = { ...LITERT, data: await sampleFor(model), links: samples?.options.links };
  const rounds: Timing[] = [];
  const start = performance.now();
  for (;;) {
    const { originalMs, ms } = await checkRuntime(source.file, file, options);
    if (isBusy.value || current.value?.file !== file) return undefined;
    if (!originalMs || !ms) return null;
    rounds.push({ originalMs, ms });
    const elapsed = rounds.length < LEAST_ROUNDS ? 0 : performance.now() - start;
    const timing = elapsed >= LEAST_MS ? steadyTiming(rounds) : undefined;
    if (timing || elapsed >= MOST_MS) return timing ?? null;
  }
}

let lastTiming: Promise<unknown> = Promise.resolve();

/** One timing waits for another, so that neither slows the other down. */
export function timingOf(model: Result): Promise<Timing | null | undefined> {
  const timing = lastTiming.then(async () => {
    if (timings.has(model.file) || isBusy.value) return timings.get(model.file);
    const measured = await measure(model);
    if (measured !== undefined) timings.set(model.file, measured);
    return measured;
  });
  lastTiming = timing.catch(() => {});
  return timing;
}
