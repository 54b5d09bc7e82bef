import { bytesOf } from '../arrays.js';
import { NPY_TYPES } from '../data/npy.js';
import type { SampleRef } from '../data/protocol.js';
import { withEngine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import { batchesOf, sizeForLooking } from '../jobs/batches.js';
import { Feed } from '../jobs/feed.js';
import type { FileInput, NdArray } from '../types/common.js';
import type {
  DataInput,
  DataSummary,
  DescribeDataOptions,
  ImagePreview,
  LoadedSample,
  ReadSamplesOptions,
} from '../types/data.js';

const PREVIEWS = 8;

/**
 * Finds the samples and matches them to the model's inputs, reading as little as it can. With
 * `readAll` it also reads each one, and so refuses NaN and broken pictures as a job would.
 */
export function describeData(
  model: FileInput,
  data: DataInput,
  { readAll, ...options }: DescribeDataOptions & { readAll?: boolean } = {},
): Promise<DataSummary> {
  return withEngine(options, async (engine) => {
    const feed = await Feed.describe(engine, model, data, options);
    let { labelled } = feed.summary;
    let samples = 0;
    for await (const batch of batchesOf(feed.refs(), sizeForLooking(feed))) {
      samples += batch.length;
      labelled += batch.filter((ref) => typeof ref !== 'number' && ref.label !== undefined).length;
      // This task reads one sample at a time in the worker, and sends none of them back.
      if (readAll) await engine.run('faultsOf', feed.select(batch));
    }
    const warnings = await feed.warnings(engine);
    const needsImageRange = warnings.some(({ code }) => code === 'image-range-needed');
    return { ...feed.summary, samples, labelled, needsImageRange, warnings };
  });
}

async function windowOf(feed: Feed, { start = 0, count = Infinity }: ReadSamplesOptions) {
  const refs: SampleRef[] = [];
  let index = 0;
  for await (const ref of feed.refs()) {
    if (refs.length >= count) break;
    if (index++ >= start) refs.push(ref);
  }
  return refs;
}

/** The samples as the model gets them, after decoding and preprocessing. */
export function readSamples(
  model: FileInput,
  data: DataInput,
  options: ReadSamplesOptions = {},
): Promise<LoadedSample[]> {
  return withEngine(options, async (engine) => {
    const feed = await Feed.openUnjudged(engine, model, data, options);
    return engine.run('readSamples', feed.select(await windowOf(feed, options)));
  });
}

/** What the model will see of the images: the first 8, unless `count` says otherwise. */
export function previewImages(
  model: FileInput,
  data: DataInput,
  options: ReadSamplesOptions = {},
): Promise<ImagePreview[]> {
  return withEngine(options, async (engine) => {
    const feed = await Feed.describe(engine, model, data, options);
    const refs = await windowOf(feed, { start: options.start, count: options.count ?? PREVIEWS });
    return engine.run(
      'preview',
      feed.id,
      refs.filter((ref) => typeof ref === 'number'),
    );
  });
}

/** The bytes of an .npy file that holds the array. */
export function toNpy({ type, shape, data }: NdArray): Uint8Array<ArrayBuffer> {
  const code = [...NPY_TYPES].find(([, own]) => own === type)?.[0];
  if (!code) throw new BitpressError('unsupported', `An .npy file cannot hold the type ${type}`);
  const extents = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const fields = `{'descr': '<${code}', 'fortran_order': False, 'shape': (${extents}), }`;
  // The magic, the version and the length take 10 bytes; the values start at a multiple of 64.
  const start = Math.ceil((fields.length + 11) / 64) * 64;
  const file = new Uint8Array(start + data.byteLength);
  file.set(new TextEncoder().encode(`?NUMPY\x01\0??${fields}`.padEnd(start - 1) + '\n'));
  file[0] = 0x93;
  new DataView(file.buffer).setUint16(8, start - 10, true);
  file.set(bytesOf(data), start);
  return file;
}
