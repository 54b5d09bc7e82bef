// The steps of `quantize` that involve samples: calibrating, and feeding the search and the check.
import { type Engine, type EngineRequest, postRequest } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import type { FileInput, Warning } from '../types/common.js';
import type { QuantizeOptions } from '../types/jobs.js';
import type { Report } from '../types/report.js';
import type { Selection } from '../worker/tasks.js';
import { runCalibration } from './calibration.js';
import { Feed } from './feed.js';
import { selectSpread, splitHoldout, Spread } from './sampling.js';

const SEARCH_SAMPLES = 512;
const CHECK_SAMPLES = { calibration: 32, separate: 1000 };

export interface Prepared {
  calibrated: boolean;
  /** As the engine's `quantize` names them: `samples` for the search, and `validation`. */
  sets: Record<string, Selection>;
  feeds: Feed[];
  warnings: Warning[];
}

export const wantsSearch = ({ effort, minSnr, maxBytes, curve }: QuantizeOptions) =>
  effort === 'best' || minSnr !== undefined || maxBytes !== undefined || curve === true;

export async function prepareSamples(
  engines: [Engine, () => Engine],
  model: FileInput,
  request: EngineRequest,
  options: QuantizeOptions,
): Promise<Prepared> {
  const [engine] = engines;
  const { calibration, validation, validationSamples } = options;
  const mustCalibrate =
    options.statistics === undefined &&
    (
      await engine.call<boolean>('needsCalibration', {
        options: { ...request.options, hasSamples: calibration !== undefined },
      })
    ).result;
  if (calibration === undefined && (mustCalibrate || wantsSearch(options))) {
    throw new BitpressError(
      'bad-data',
      wantsSearch(options)
        ? 'A search for the best model measures it, and so needs calibration samples'
        : 'This recipe needs calibration samples or saved statistics. Without data, use a ' +
            'recipe that quantizes weights alone, such as dynamic_wi8_afp32.',
    );
  }

  const prepared: Prepared = { calibrated: mustCalibrate, sets: {}, feeds: [], warnings: [] };
  if (validation !== undefined) {
    const feed = await Feed.open(engine, model, validation, options);
    prepared.feeds.push(feed);
    prepared.sets.validation = await selectSpread(
      feed,
      validationSamples ?? CHECK_SAMPLES.separate,
    );
  }
  if (calibration === undefined) return prepared;

  const labels = validation === undefined ? options.labels : undefined;
  const feed = await Feed.open(engine, model, calibration, { ...options, labels });
  prepared.feeds.unshift(feed);
  const search = new Spread(feed, wantsSearch(options) ? SEARCH_SAMPLES : 0);
  const fitted = new Spread(feed, validationSamples ?? CHECK_SAMPLES.calibration);
  const heldOut = new Spread(feed, validationSamples ?? CHECK_SAMPLES.separate);
  async function* refs() {
    for await (const { ref, isHeldOut } of splitHoldout(feed, options.holdout)) {
      for (const spread of isHeldOut ? [heldOut] : [search, fitted]) spread.offer(ref);
      if (mustCalibrate && !isHeldOut) yield ref;
    }
  }
  if (mustCalibrate) {
    const opening = { files: { model }, options: request.options, save: false };
    const run = await runCalibration(engines, opening, { feed, refs: refs() }, options);
    prepared.warnings = run.warnings;
  } else {
    await refs().next();
  }
  prepared.sets.samples = feed.select(search.refs);
  prepared.sets.validation ??= feed.select(heldOut.refs.length > 0 ? heldOut.refs : fitted.refs);
  return prepared;
}

/** The engine's own part. Its report gains what there is to say about the data. */
export async function quantizeAndCheck(engine: Engine, request: EngineRequest, prepared: Prepared) {
  const { sets, feeds } = prepared;
  const reply = await engine.run('callOnSamples', 'quantize', await postRequest(request), sets);
  Object.values(sets).forEach(({ dataset, refs }, at) => {
    const feed = feeds.find(({ id }) => id === dataset);
    feed?.note(reply.loaded[at]);
    if (refs.length > 0 && reply.loaded[at].samples === 0) throw feed?.noSamples();
  });
  const report = reply.result as Report;
  const ofData = await Promise.all(feeds.map((feed) => feed.warnings(engine)));
  const all = [...ofData.flat(), ...prepared.warnings, ...report.warnings];
  const warnings = [...new Map(all.map((warning) => [warning.message, warning])).values()];
  return { report: { ...report, warnings }, fileSize: reply.fileSize ?? 0 };
}
