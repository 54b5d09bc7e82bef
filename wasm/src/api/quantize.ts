import { host } from '#host';
import { pathsIn } from '../data/post.js';
import { postRequest, withEngine } from '../engine/job.js';
import { deliverFile } from '../engine/reply-file.js';
import { recipeJson, statisticsFile } from '../inputs.js';
import { checkNames, checkNumber, SAMPLING_NAMES } from '../jobs/check-options.js';
import { prepareSamples } from '../jobs/quantization.js';
import type { FileInput } from '../types/common.js';
import type { QuantizeOptions, QuantizeResult } from '../types/jobs.js';
import type { Report } from '../types/report.js';

async function engineOptions(options: QuantizeOptions) {
  checkNames(options, {
    ...SAMPLING_NAMES,
    ...{ recipe: 0, calibration: 0, statistics: 0, validation: 0, validationSamples: 0, output: 0 },
    ...{ io: 0, inputType: 0, outputType: 0, target: 0, align: 0, allowDegraded: 0 },
    ...{ effort: 0, minSnr: 0, maxBytes: 0, curve: 0, timeBudget: 0, without: 0 },
    ...{ movingAverage: 0, keepState: 0 },
  });
  checkNumber(options, 'jobs', { lowest: 1, highest: 256, whole: true });
  checkNumber(options, 'validationSamples', { lowest: 1, whole: true });
  checkNumber(options, 'minSnr', { lowest: -200, highest: 200 });
  checkNumber(options, 'maxBytes', { lowest: 1 });
  checkNumber(options, 'timeBudget', { lowest: 0 });
  const { calibration, statistics, io, inputType = io, outputType = io } = options;
  const hasRanges = calibration !== undefined || statistics !== undefined;
  const recipe = options.recipe ?? (hasRanges ? 'static_wi8_ai8' : 'dynamic_wi8_afp32');
  const data = {
    calibration: undefined,
    validation: undefined,
    statistics: undefined,
    labels: undefined,
  };
  return { ...options, ...data, recipe: await recipeJson(recipe), inputType, outputType };
}

/**
 * Quantizes a .tflite model or a .litertlm container. The result is verified, and run on the
 * samples when there are any; one that is unchanged, unsound or useless is refused.
 */
export async function quantize<Options extends QuantizeOptions>(
  model: FileInput,
  options: Options = {} as Options,
): Promise<QuantizeResult<Options>> {
  const { output, calibration, validation, statistics } = options;
  const inputs = [model, options.recipe, statistics, options.labels];
  if (output)
    host.checkDistinct(output, [...inputs, ...pathsIn(calibration), ...pathsIn(validation)]);
  const request = {
    files: { model, statistics: statisticsFile(statistics) },
    options: await engineOptions(options),
  };

  return withEngine(options, async (engine, another) => {
    const prepared = await prepareSamples([engine, another], model, request, options);
    const { calibrated, sets, feeds } = prepared;
    const posted = await postRequest({ ...request, options: { ...request.options, calibrated } });
    const reply = await engine.worker.run('callOnSamples', 'quantize', posted, sets);
    Object.values(sets).forEach(({ dataset, refs }, at) => {
      const feed = feeds.find(({ id }) => id === dataset);
      feed?.note(reply.loaded[at]);
      if (refs.length > 0 && reply.loaded[at].samples === 0) throw feed?.noSamples();
    });

    const report = reply.result as Report;
    const ofData = await Promise.all(feeds.map((feed) => feed.warnings(engine)));
    const all = [...ofData.flat(), ...prepared.warnings, ...report.warnings];
    const warnings = [...new Map(all.map((warning) => [warning.message, warning])).values()];
    const bytes = await deliverFile(engine, reply.fileSize ?? 0, options);
    return { model: bytes, report: { ...report, warnings } };
  });
}
