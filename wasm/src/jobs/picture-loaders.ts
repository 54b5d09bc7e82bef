// Decoding and resizing pictures is JavaScript, which the engine's threads cannot run. Further
// workers do it side by side, also while the engine runs the samples before.
import type { Engine, SampleLoader } from '../engine/job.js';
import type { Feed } from './feed.js';

/** A loader takes about as long to start as this many photos take to decode. */
const PICTURES_A_LOADER = 48;

function loaderOn(loaders: Engine[]): SampleLoader {
  return async ({ dataset, refs }) => {
    const each = Math.ceil(refs.length / loaders.length);
    const asked = loaders.map((loader, at) =>
      loader.run('loadSamples', { dataset, refs: refs.slice(at * each, (at + 1) * each) }),
    );
    // The earliest bad sample is the one to report, whichever loader fails first.
    const parts = (await Promise.allSettled(asked)).map((part) => {
      if (part.status === 'rejected') throw part.reason;
      return part.value;
    });
    return {
      samples: parts.flatMap(({ samples }) => samples),
      skipped: parts.flatMap(({ skipped }) => skipped),
      warnings: parts.flatMap(({ warnings }) => warnings),
    };
  };
}

/** Has further workers load the feeds of pictures for `engine`, if there are enough to repay that. */
export async function startPictureLoaders(engine: Engine, feeds: Feed[]) {
  const ofPictures = feeds.filter(({ summary }) => summary.inputs.some(({ image }) => image));
  const pictures = ofPictures.reduce((sum, { summary }) => sum + summary.samples, 0);
  const count = Math.min(Math.floor(pictures / PICTURES_A_LOADER), engine.cores);
  if (engine.cores === 1) return;
  const loaders = Array.from({ length: count }, () => engine.another());
  const opened = await Promise.allSettled(
    loaders.map((loader) => Promise.all(ofPictures.map((feed) => feed.openIn(loader)))),
  );
  // The engine has met any fault of the data. It does without a loader that cannot start.
  const ready = loaders.filter((_, at) => opened[at].status === 'fulfilled');
  if (ready.length === 0) return;
  for (const { id } of ofPictures) engine.loaders.set(id, loaderOn(ready));
}
