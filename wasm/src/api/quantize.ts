import { host } from '#host';
import { openBundle } from '../bundle/bundle.js';
import { type Quantized, quantizeBundle } from '../bundle/quantize-bundle.js';
import { pathsIn, sideFilesIn } from '../data/post.js';
import { heldContents, replyContents } from '../engine/contents.js';
import { postFile } from '../engine/files.js';
import { type Engine, withEngine } from '../engine/job.js';
import { deliver } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import { recipeJson, statisticsFile } from '../inputs.js';
import { verdictOptions } from '../jobs/judging.js';
import { withOwnText } from '../jobs/own-text.js';
import { withPlainLinks } from '../jobs/plain-links.js';
import { prepareSamples, quantizeAndCheck } from '../jobs/quantization.js';
import { RuntimeGate } from '../jobs/runtime-gate.js';
import { checkOptions, plainOptions } from '../options/option.js';
import { QUANTIZE } from '../options/schema.js';
import type { FileInput } from '../types/common.js';
import type { QuantizeOptions, QuantizeResult } from '../types/jobs.js';

function engineOptions(options: QuantizeOptions) {
  const { io, inputType = io, outputType = io } = options;
  return {
    ...plainOptions(QUANTIZE, options),
    ...verdictOptions(options, options.validation ?? options.calibration),
    ...{ inputType, outputType },
  };
}

/** The result can be read until `engine` is given other work. `settings` go to the engine. */
async function quantizeModel(
  engine: Engine,
  model: FileInput,
  asked: QuantizeOptions,
  settings: { recipe: unknown; isForLiteRtLm?: boolean },
): Promise<Quantized> {
  const samples = asked.calibration ?? asked.validation;
  const { options, warnings } = await withPlainLinks(engine, model, samples, asked);
  const request = {
    files: { model, statistics: statisticsFile(options.statistics) },
    options: { ...engineOptions(asked), ...settings, links: options.links },
  };
  const gate = await RuntimeGate.open(engine, model, options);
  const sampled = await withOwnText(engine, model, options);
  const prepared = await prepareSamples(engine, model, request, sampled.options);
  prepared.warnings.push(...warnings, ...sampled.warnings);
  const { calibrated } = prepared;
  const { report, refusal, refusalKind, fileSize, bytes } = await gate.pass(
    prepared,
    (ruledOut) => {
      const next = { ...request, options: { ...request.options, calibrated, ruledOut } };
      return quantizeAndCheck(engine, next, prepared, options);
    },
  );
  if (refusal) throw new BitpressError(refusalKind ?? 'degraded', refusal, report);
  return { contents: bytes ? heldContents(bytes) : replyContents(engine, fileSize), report };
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
  const recipe = await recipeJson(options.recipe ?? 'auto');

  const outcome = await withEngine(options, async (engine) => {
    await engine.useCores(options.jobs);
    const bundle = await openBundle(engine, model);
    if (bundle) return { bundle, size: await engine.run('sizeOf', await postFile(model, 'model')) };
    const { contents, report } = await quantizeModel(engine, model, options, { recipe });
    return { model: await deliver(contents, options), report };
  });
  if (!outcome.bundle) return outcome;
  return quantizeBundle(outcome, options, (engine, member, own, isForLiteRtLm) =>
    quantizeModel(engine, member, own, { recipe, isForLiteRtLm }),
  );
}
