import { host } from '#host';
import { pathsIn, sideFilesIn } from '../data/post.js';
import { withEngine } from '../engine/job.js';
import { deliverFile } from '../engine/reply-file.js';
import { recipeJson, statisticsFile } from '../inputs.js';
import { runCalibration } from '../jobs/calibration.js';
import { Feed } from '../jobs/feed.js';
import { isRandom, isStream } from '../jobs/judging.js';
import { withPlainLinks } from '../jobs/plain-links.js';
import { Split } from '../jobs/sampling.js';
import { Survey } from '../jobs/survey.js';
import { checkOptions, plainOptions } from '../options/option.js';
import { CALIBRATE } from '../options/schema.js';
import type { FileInput } from '../types/common.js';
import type { DataInput } from '../types/data.js';
import type { CalibrateOptions, CalibrateResult } from '../types/jobs.js';

/** Runs the model on the samples and records the range of every tensor, in constant memory. */
export async function calibrate<Options extends CalibrateOptions>(
  model: FileInput,
  data: DataInput,
  options: Options = {} as Options,
): Promise<CalibrateResult<Options>> {
  checkOptions(CALIBRATE, options);
  const { output } = options;
  if (output)
    host.checkDistinct(output, [model, options.recipe, ...sideFilesIn(options), ...pathsIn(data)]);
  const recipe = options.recipe === undefined ? undefined : await recipeJson(options.recipe);
  const request = {
    files: { model, statistics: statisticsFile(options.resume) },
    options: { ...plainOptions(CALIBRATE, options), recipe },
    save: true,
    random: isRandom(data),
  };

  return withEngine(options, async (engine) => {
    await engine.useCores(options.jobs);
    const linked = await withPlainLinks(engine, model, data, options);
    request.options.links = linked.options.links;
    const feed = await Feed.open(engine, model, data, linked.options);
    const inOrder = await isStream(engine, model, linked.options);
    const { holdout } = options;
    // Copies matter only to a split, and neither pictures nor whole numbers can be wild.
    const { inputs } = feed.summary;
    const isBounded =
      inputs.length > 0 && inputs.every(({ image, type }) => image || type !== 'float32');
    const survey = await Survey.open(engine, model, linked.options);
    const findings = holdout || !isBounded ? await survey.examineAll(feed, false) : undefined;
    const split = new Split(feed, { holdout, inOrder }, findings);
    async function* refs() {
      for await (const { ref, isFitted } of split) if (isFitted) yield ref;
    }
    const samples = { feed, refs: refs(), total: split.count(({ isFitted }) => isFitted) };
    const run = await runCalibration(engine, request, samples, options);
    const warnings = [...linked.warnings, ...(await feed.warnings(engine)), ...run.warnings];
    const bytes = await deliverFile(engine, run.fileSize, options);
    const statistics = bytes && JSON.parse(new TextDecoder().decode(bytes));
    return { statistics, samples: run.samples, warnings };
  });
}
