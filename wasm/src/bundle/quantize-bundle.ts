// Quantizes each model of a .task bundle as a job of its own, and packs the results as they were.
import { callEngine } from '../engine/job.js';
import { deliverBytes } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import { isAuto } from '../jobs/quantization.js';
import type { Warning } from '../types/common.js';
import type { QuantizeOptions, QuantizeResult } from '../types/jobs.js';
import type { Precision, Report, SectionReport } from '../types/report.js';
import { assignSamples } from './assign-samples.js';
import { type Member, modelsIn, writeBundle } from './members.js';

type ModelOptions = Omit<QuantizeOptions, 'output'>;
type Quantize = (
  model: Uint8Array,
  options: ModelOptions,
) => Promise<{ model: Uint8Array; report: Report }>;

/** They speak of samples, and so are not for a model that gets none. */
const WITHOUT_SAMPLES: ModelOptions = {
  ...{ links: undefined, metric: undefined, maxMetricDrop: undefined, maxAccuracyDrop: undefined },
  ...{
    effort: undefined,
    minSnr: undefined,
    curve: undefined,
    widen: undefined,
    outputKind: undefined,
  },
};

function refuseUnfitOptions(
  { statistics, maxBytes, io, inputType, outputType }: QuantizeOptions,
  count: number,
) {
  const refuse = (message: string) => {
    throw new BitpressError('bad-argument', message);
  };
  if ([io, inputType, outputType].some((type) => type === 'int8' || type === 'int16')) {
    refuse('MediaPipe takes only float32 and uint8 inputs and outputs');
  }
  if (count > 1 && (statistics !== undefined || maxBytes !== undefined)) {
    refuse(`Statistics and a size to reach are for one model, and this bundle has ${count}`);
  }
}

async function bundleReport(
  sections: SectionReport[],
  kept: Warning[],
  originalBytes: number,
  bytes: number,
): Promise<Report> {
  const reports = sections.map(({ report }) => report);
  const precisions: Report['precisions'] = {};
  for (const [name, count] of reports.flatMap((own) => Object.entries(own.precisions))) {
    precisions[name as Precision] = (precisions[name as Precision] ?? 0) + count;
  }
  const about = ({ modelType }: SectionReport, text: string) => `'${modelType}': ${text}`;
  const parts = sections.map((own) => ({
    name: `'${own.modelType}'`,
    verdict: own.report.verdict,
  }));
  const { deciding, ...sentences } = (await callEngine('combineVerdicts', { options: { parts } }))
    .result;
  const versions = reports.map(({ minRuntimeVersion }) => minRuntimeVersion);
  const warnings = sections.flatMap((own) =>
    own.report.warnings.map(({ code, message }) => ({ code, message: about(own, message) })),
  );
  return {
    ...{ version: 1, originalBytes, bytes, precisions, sections },
    ...{ layers: [], inputs: [], outputs: [], slowOps: [] },
    minRuntimeVersion: versions.sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))[0],
    conversions: reports.reduce((sum, { conversions }) => sum + conversions, 0),
    warnings: [...kept, ...warnings],
    verdict: { ...reports[deciding].verdict, ...sentences },
  };
}

export async function quantizeBundle<Options extends QuantizeOptions>(
  { members, size }: { members: Member[]; size: number },
  options: Options,
  quantize: Quantize,
): Promise<QuantizeResult<Options>> {
  const models = modelsIn(members);
  refuseUnfitOptions(options, models.size);
  const calibration = await assignSamples(models, options.calibration, {
    ...options,
    labels: undefined,
  });
  const validation = await assignSamples(models, options.validation, options);
  const sections: SectionReport[] = [];
  const kept: BitpressError[] = [];
  for (const [index, [path, member]] of [...models].entries()) {
    const samples = { calibration: calibration.get(path), validation: validation.get(path) };
    const isLeftOut =
      calibration.size + validation.size > 0 && !calibration.has(path) && !validation.has(path);
    // A static recipe would else give int8 ports, which MediaPipe does not load.
    const own = {
      ...options,
      ...(isLeftOut && WITHOUT_SAMPLES),
      ...samples,
      io: options.io ?? 'float32',
      output: undefined,
    };
    try {
      const { model, report } = await quantize(member.bytes, own);
      member.bytes = model;
      sections.push({ index, modelType: path, report });
    } catch (error) {
      if (!(error instanceof BitpressError)) throw error;
      const named = new BitpressError(error.kind, `'${path}': ${error.message}`, error.report);
      if (error.kind !== 'unchanged' && !(error.kind === 'degraded' && isAuto(options)))
        throw named;
      kept.push(named);
    }
  }
  if (sections.length === 0) {
    const { kind, report } = kept.find((error) => error.kind === 'degraded') ?? kept[0];
    const reasons = kept.map(({ message }) => message).join(' ');
    throw new BitpressError(kind, `No model of the bundle was quantized. ${reasons}`, report);
  }
  const bytes = await writeBundle(members);
  const warnings = kept.map(({ message }) => ({
    code: 'model-kept',
    message: `Kept as it was: ${message}`,
  }));
  return {
    model: await deliverBytes(bytes, options),
    report: await bundleReport(sections, warnings, size, bytes.length),
  };
}
