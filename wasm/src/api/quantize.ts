import { host } from '#host';
import { quantizeBundle } from '../bundle/quantize-bundle.js';
import { pathsIn } from '../data/post.js';
import { postFile } from '../engine/files.js';
import { type Engine, type EngineRequest, withEngine } from '../engine/job.js';
import { deliverBytes, deliverFile } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import { recipeJson, statisticsFile } from '../inputs.js';
import { checkNames, checkNumber, SAMPLING_NAMES } from '../jobs/check-options.js';
import { isRandom, VERDICT_NAMES, verdictOptions } from '../jobs/judging.js';
import { isAuto, prepareSamples, quantizeAndCheck, wantsSearch } from '../jobs/quantization.js';
import { RuntimeGate } from '../jobs/runtime-gate.js';
import { shareWeights } from '../jobs/share-weights.js';
import type { FileInput } from '../types/common.js';
import type { QuantizeOptions, QuantizeResult } from '../types/jobs.js';

async function engineOptions(options: QuantizeOptions) {
  checkNames(options, {
    ...SAMPLING_NAMES,
    ...VERDICT_NAMES,
    ...{ recipe: 0, calibration: 0, statistics: 0, validation: 0, validationSamples: 0, output: 0 },
    ...{ io: 0, inputType: 0, outputType: 0, target: 0, align: 0, allowDegraded: 0 },
    ...{ effort: 0, minSnr: 0, maxBytes: 0, curve: 0, timeBudget: 0, without: 0 },
    ...{ movingAverage: 0, keepState: 0, runtimeCheck: 0 },
  });
  checkNumber(options, 'jobs', { lowest: 1, highest: 256, whole: true });
  checkNumber(options, 'validationSamples', { lowest: 1, whole: true });
  checkNumber(options, 'minSnr', { lowest: -200, highest: 200 });
  checkNumber(options, 'maxBytes', { lowest: 1 });
  checkNumber(options, 'timeBudget', { lowest: 0 });
  const { recipe = 'auto', io, inputType = io, outputType = io } = options;
  const checked = options.validation ?? options.calibration;
  const bounds = verdictOptions(options, checked !== undefined && !isRandom(checked));
  const data = {
    calibration: undefined,
    validation: undefined,
    statistics: undefined,
    labels: undefined,
  };
  return {
    ...options,
    ...data,
    ...bounds,
    recipe: await recipeJson(recipe),
    inputType,
    outputType,
  };
}

async function quantizeModel<Options extends QuantizeOptions>(
  engines: [Engine, () => Engine],
  request: EngineRequest & { files: { model: FileInput } },
  options: Options,
): Promise<QuantizeResult<Options>> {
  const [engine] = engines;
  const { model } = request.files;
  const gate = await RuntimeGate.open(engine, model, options);
  const prepared = await prepareSamples(engines, model, request, options);
  const { calibrated } = prepared;
  // Only the first engine has what calibration and a search find.
  const canShare = !calibrated && !wantsSearch(options) && !isAuto(options);
  const writers = canShare ? await shareWeights(engines, request, options.jobs) : [];
  const helpers = writers.slice(1);
  const asking = (more: object) => ({
    ...request,
    options: { ...request.options, calibrated, shared: writers.length > 0, ...more },
  });
  const { report, refusal, fileSize, bytes } = await gate.pass(
    prepared,
    [engine, ...helpers],
    async (ruledOut) => {
      const [judged] = await Promise.all([
        quantizeAndCheck(engine, asking({ ruledOut }), prepared, options),
        ...helpers.map((helper) => helper.call('quantize', asking({ onlyWrites: true }))),
      ]);
      return judged;
    },
  );
  if (refusal) throw new BitpressError('degraded', refusal, report);
  const delivery = bytes
    ? deliverBytes(bytes, options)
    : deliverFile([engine, ...helpers], fileSize, options);
  return { model: await delivery, report };
}

/**
 * Quantizes a .tflite model, a .litertlm container or a .task bundle. The result is verified and
 * run; one that is unchanged, unsound or fails its verdict is refused.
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

  const outcome = await withEngine(options, async (engine, another) => {
    const file = await postFile(model, 'model');
    const members = await engine.run('readBundle', file);
    if (members) return { members, size: await engine.run('sizeOf', file) };
    return quantizeModel([engine, another], request, options);
  });
  return 'members' in outcome ? quantizeBundle(outcome, options, quantize) : outcome;
}
