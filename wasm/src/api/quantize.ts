import { host } from '#host';
import { quantizeBundle } from '../bundle/quantize-bundle.js';
import { pathsIn, sideFilesIn } from '../data/post.js';
import { postFile } from '../engine/files.js';
import { type Engine, withEngine } from '../engine/job.js';
import { deliverBytes, deliverFile } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import { recipeJson, statisticsFile } from '../inputs.js';
import { verdictOptions } from '../jobs/judging.js';
import { withOwnText } from '../jobs/own-text.js';
import { withPlainLinks } from '../jobs/plain-links.js';
import { prepareSamples, quantizeAndCheck, type QuantizeRequest } from '../jobs/quantization.js';
import { RuntimeGate } from '../jobs/runtime-gate.js';
import { checkOptions, plainOptions } from '../options/option.js';
import { QUANTIZE } from '../options/schema.js';
import type { FileInput, Warning } from '../types/common.js';
import type { QuantizeOptions, QuantizeResult } from '../types/jobs.js';

async function engineOptions(options: QuantizeOptions) {
  const { recipe = 'auto', io, inputType = io, outputType = io } = options;
  return {
    ...plainOptions(QUANTIZE, options),
    ...verdictOptions(options, options.validation ?? options.calibration),
    ...{ recipe: await recipeJson(recipe), inputType, outputType },
  };
}

async function quantizeModel<Options extends QuantizeOptions>(
  engine: Engine,
  request: QuantizeRequest,
  options: Options,
  warnings: Warning[],
): Promise<QuantizeResult<Options>> {
  const { model } = request.files;
  const gate = await RuntimeGate.open(engine, model, options);
  const sampled = await withOwnText(engine, model, options);
  const prepared = await prepareSamples(engine, model, request, sampled.options);
  prepared.warnings.push(...warnings, ...sampled.warnings);
  const { calibrated } = prepared;
  const { report, refusal, refusalKind, fileSize, bytes } = await gate.pass(
    prepared,
    (ruledOut) => {
      const asked = { ...request, options: { ...request.options, calibrated, ruledOut } };
      return quantizeAndCheck(engine, asked, prepared, options);
    },
  );
  if (refusal) throw new BitpressError(refusalKind ?? 'degraded', refusal, report);
  const delivery = bytes ? deliverBytes(bytes, options) : deliverFile(engine, fileSize, options);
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
  checkOptions(QUANTIZE, options);
  const { output, calibration, validation, statistics } = options;
  const inputs = [model, options.recipe, statistics, ...sideFilesIn(options)];
  if (output)
    host.checkDistinct(output, [...inputs, ...pathsIn(calibration), ...pathsIn(validation)]);
  const request = {
    files: { model, statistics: statisticsFile(statistics) },
    options: await engineOptions(options),
  };

  const outcome = await withEngine(options, async (engine) => {
    await engine.useCores(options.jobs);
    const file = await postFile(model, 'model');
    const members = await engine.run('readBundle', file);
    if (members) return { members, size: await engine.run('sizeOf', file) };
    const linked = await withPlainLinks(engine, model, calibration ?? validation, options);
    const asked = { ...request, options: { ...request.options, links: linked.options.links } };
    return quantizeModel(engine, asked, linked.options, linked.warnings);
  });
  return 'members' in outcome ? quantizeBundle(outcome, options, quantize) : outcome;
}
