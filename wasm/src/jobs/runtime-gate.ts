// The last word on a result of `quantize`: the official runtime must run it as our interpreter does.
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import { deliverFile } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import {
  checkOnLiteRt,
  LARGEST_MODEL_BYTES,
  liteRtFolder,
  NOT_INSTALLED,
  skipped,
  TOO_LARGE,
} from '../runtime-check/check.js';
import { preloadLiteRt } from '../runtime-check/litert-worker.js';
import { isEthosU } from '../runtimes.js';
import type { FileInput } from '../types/common.js';
import type { QuantizeOptions } from '../types/jobs.js';
import type { Report } from '../types/report.js';
import type { RuntimeCheck } from '../types/runtime-check.js';
import type { Judged, SampleSets } from './judging.js';
import { isAuto } from './quantization.js';

/** A larger file streams through a weight recipe in less time than the runtime takes to load it. */
const LARGEST_WEIGHT_JOB_BYTES = 32e6;

export interface Gated extends Judged<Report> {
  /** The result, if it was read for the check. */
  bytes?: Uint8Array<ArrayBuffer>;
}

/** Why no result of this job is run, or else where the runtime is. */
function planFor(
  { runtimeCheck = true, target }: QuantizeOptions,
  modelBytes: number,
): RuntimeCheck | string {
  if (runtimeCheck === false) return skipped('turned-off', 'the check is turned off');
  const runtime = typeof target === 'string' ? target : target?.runtime;
  if (runtime === 'micro') return skipped('target', 'the result is for TFLite Micro');
  if (isEthosU(runtime)) return skipped('target', 'the result is for an Ethos-U');
  if (modelBytes > LARGEST_MODEL_BYTES) return TOO_LARGE;
  return liteRtFolder(runtimeCheck === true ? {} : runtimeCheck) ?? NOT_INSTALLED;
}

function reasonToSkip({ report, refusal }: Judged<Report>): RuntimeCheck | undefined {
  if (refusal) return skipped('refused', 'the result was refused before');
  if (report.sections || report.verdict.outputs[0]?.kind === 'tokens')
    return skipped('target', 'the result is for LiteRT-LM');
  const { auto, validation, precisions, originalBytes } = report;
  const isWeightJob = !auto && !validation && !precisions.int8 && !precisions.int16;
  if (!isWeightJob || originalBytes <= LARGEST_WEIGHT_JOB_BYTES) return undefined;
  const limit = `${LARGEST_WEIGHT_JOB_BYTES / 1e6} MB`;
  return skipped(
    'size',
    `without samples, a weight recipe is run only on a model of up to ${limit}`,
  );
}

export class RuntimeGate {
  private constructor(
    private readonly engine: Engine,
    private readonly original: FileInput,
    private readonly options: QuantizeOptions,
    private readonly plan: RuntimeCheck | string,
  ) {}

  static async open(engine: Engine, original: FileInput, options: QuantizeOptions) {
    const modelBytes = await engine.run('sizeOf', await postFile(original, 'model'));
    const plan = planFor(options, modelBytes);
    const hasSamples = (options.calibration ?? options.validation) !== undefined;
    const isLikely = isAuto(options) || hasSamples || modelBytes <= LARGEST_WEIGHT_JOB_BYTES;
    if (typeof plan === 'string' && isLikely) preloadLiteRt(plan);
    return new RuntimeGate(engine, original, options, plan);
  }

  /** Has `make` make results, which the engine then holds, until the runtime finds no fault. */
  async pass(
    samples: SampleSets,
    make: (ruledOut: string[]) => Promise<Judged<Report>>,
  ): Promise<Gated> {
    const faults = new Map<string, string>();
    let result = await this.check(await make([]), samples);
    while (result.report.runtime?.status === 'fail') {
      const { auto, verdict, runtime } = result.report;
      const chosen = auto?.candidates.find((candidate) => candidate.chosen);
      if (!chosen || verdict.status === 'fail') return this.failed(result, runtime);
      faults.set(chosen.name, runtime.summary.replace(/\.$/, ''));
      const next = await make([...faults.keys()]).catch((error) => {
        // No candidate is left.
        if (error instanceof BitpressError && error.kind === 'degraded') return undefined;
        throw error;
      });
      if (!next) return this.failed(result, runtime);
      for (const candidate of next.report.auto?.candidates ?? []) {
        candidate.finding = faults.get(candidate.name) ?? candidate.finding;
      }
      result = await this.check(next, samples);
    }
    return result;
  }

  private async check(judged: Judged<Report>, { sets, basis }: SampleSets): Promise<Gated> {
    const { engine, original, plan } = this;
    const withFinding = (runtime: RuntimeCheck) => ({
      ...judged,
      report: { ...judged.report, runtime },
    });
    if (typeof plan !== 'string') return withFinding(plan);
    const reason = reasonToSkip(judged);
    if (reason) return withFinding(reason);
    const { links, outputKind, maxAccuracyDrop, minSnr, metric, target, signal, onProgress } =
      this.options;
    const known = judged.report.validation?.outputs.map(({ snrDb }) => snrDb) ?? [];
    // A recording is input for the encoder alone, and synthetic samples reach both signatures.
    const isTranscribed = judged.report.verdict.transcripts !== undefined;
    const bytes = await deliverFile(engine, judged.fileSize, { signal });
    const runtime = await checkOnLiteRt(engine, {
      ...{ original, result: bytes, wasmFolder: plan, links, outputKind, signal, onProgress },
      bounds: isTranscribed ? {} : { maxAccuracyDrop, minSnr, hasMetric: metric !== undefined },
      samples: isTranscribed ? undefined : sets.validation,
      omitsSpeed: typeof target === 'object' && target.integerOnly,
      knownSnrDb: known.length > 0 ? Math.max(...known) : undefined,
      areRandom: basis === 'random',
    });
    return { ...withFinding(runtime), bytes };
  }

  private async failed(result: Gated, { summary: fault }: RuntimeCheck): Promise<Gated> {
    const { auto, warnings, verdict } = result.report;
    const { allowDegraded } = this.options;
    const options = { fault, isAuto: auto !== undefined, allowDegraded };
    const outcome = (await this.engine.call('refuseRuntimeFault', { options })).result;
    const report: Report = {
      ...result.report,
      // A result that fails on all the samples keeps that reason.
      verdict: verdict.status === 'fail' ? verdict : { ...verdict, ...outcome.sentences },
      warnings: [...warnings, ...outcome.warnings],
    };
    return { ...result, report, refusal: outcome.refusal };
  }
}
