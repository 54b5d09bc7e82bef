// A glitch or a fill value in one sample would set a range that leaves the others a code or two.
import type { SampleRef } from '../data/protocol.js';
import type { Engine } from '../engine/job.js';
import type { Feed } from './feed.js';

/** Real data has heavy tails, but no such gap between its largest values and all the rest. */
const LEAST_GAP = 100;
const FEWEST_SAMPLES = 8;
const MOST_WILD = { count: 8, share: 0.01 };
const BYTES_A_CALL = 2 ** 24;
const SAMPLES_A_CALL = 4096;

interface Peak {
  place: number;
  peak: number;
  origin: string;
}

/** By input: the samples with the largest magnitudes, largest first. */
async function largestPeaks(engine: Engine, feed: Feed, kept: number) {
  const largest = new Map<string, Peak[]>();
  let place = 0;
  const measure = async (refs: SampleRef[]) => {
    for (const { origin, peaks } of await engine.run('peaksOf', feed.select(refs))) {
      for (const [input, peak] of peaks) {
        const known = largest.get(input) ?? [];
        if (known.length === kept && peak <= known[kept - 1].peak) continue;
        known.push({ place, peak, origin });
        largest.set(input, known.sort((a, b) => b.peak - a.peak).slice(0, kept));
      }
      place++;
    }
  };
  const most = Math.min(BYTES_A_CALL / feed.sampleBytes, SAMPLES_A_CALL);
  const refs: SampleRef[] = [];
  for await (const ref of feed.refs()) if (refs.push(ref) >= most) await measure(refs.splice(0));
  await measure(refs);
  return largest;
}

/** Their places in the feed, which gets a warning for each. An iterable is not read twice. */
export async function findWildSamples(engine: Engine, feed: Feed): Promise<Set<number>> {
  const wild = new Set<number>();
  const { inputs } = feed.summary;
  const isBounded =
    inputs.length > 0 && inputs.every(({ image, type }) => image || type !== 'float32');
  if (feed.count < FEWEST_SAMPLES || isBounded) return wild;
  const most = Math.min(Math.ceil(feed.count * MOST_WILD.share), MOST_WILD.count);
  for (const [input, peaks] of await largestPeaks(engine, feed, most + 1)) {
    const tame = peaks.findLastIndex(
      ({ peak }, at) => at > 0 && peak > 0 && peaks[at - 1].peak >= LEAST_GAP * peak,
    );
    for (const { place, peak, origin } of peaks.slice(0, Math.max(tame, 0))) {
      wild.add(place);
      const message =
        `Left out ${origin}: it reaches ${peak} in the input '${input}', where the samples that ` +
        `are used do not pass ${Number(peaks[tame].peak.toPrecision(6))}.`;
      feed.note({ skipped: [], warnings: [{ code: 'outlier-sample', message }] });
    }
  }
  return wild;
}
