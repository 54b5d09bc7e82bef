// Quantizes each model of a .task bundle as a job of its own, and packs the results as they were.
import { type Contents, heldContents } from '../engine/contents.js';
import { type Engine, withEngine } from '../engine/job.js';
import { deliver } from '../engine/reply-file.js';
import { BitpressError } from '../errors.js';
import { isAuto } from '../jobs/quantization.js';
import type { FileInput, Warning } from '../types/common.js';
import type { QuantizeOptions, QuantizeResult } from '../types/jobs.js';
import type { Precision, Report, SectionReport } from '../types/report.js';
import { assignSamples } from './assign-samples.js';
import { type Bundle, DECODER, type Member, modelsIn, packBundle } from './bundle.js';

export interface Quantized {
  contents: Contents;
  report: Report;
}

type ModelOptions = Omit<QuantizeOptions, 'output'>;
type Quantize = (
  engine: Engine,
  model: FileInput,
  options: ModelOptions,
  isForLiteRtLm: boolean,
) => Promise<Quantized>;

/** With its size, a model changes the padding after it, and past 4 GiB the headers. */
const HEADER_GROWTH_BYTES = 256;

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
  models: Map<string, Member>,
) {
  const refuse = (message: string) => {
    throw new BitpressError('bad-argument', message);
  };
  if ([io, inputType, outputType].some((type) => type === 'int8' || type === 'int16')) {
    refuse('MediaPipe takes only float32 and uint8 inputs and outputs');
  }
  if (models.size > 1 && !models.has(DECODER) && (statistics ?? maxBytes) !== undefined) {
    refuse(`Statistics and a size to reach are for one model, and this bundle has ${models.size}`);
  }
}

async function bundleReport(
  engine: Engine,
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
  const { deciding, ...sentences } = (await engine.call('combineVerdicts', { options: { parts } }))
    .result;
  const decoder = sections.find(({ modelType }) => modelType === DECODER)?.report;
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
    ...(decoder && { search: decoder.search, advice: decoder.advice }),
  };
}

/** What a bundle of `maxBytes` leaves for its last model, once the others have their `results`. */
async function roomFor(
  engine: Engine,
  { bundle, results }: { bundle: Bundle; results: Map<Member, Contents> },
  model: Member,
  maxBytes: number,
) {
  const emptied = new Map([...results, [model, heldContents(new Uint8Array())]]);
  const rest = (await packBundle(engine, bundle, emptied, {})).size + HEADER_GROWTH_BYTES;
  if (rest < maxBytes) return maxBytes - rest;
  throw new BitpressError(
    'goal-not-met',
    `No bundle is as small as ${maxBytes} bytes: the other members take ${rest}.`,
  );
}

/** Gives the options of the model at a path, with the samples that are for it. */
async function optionsByModel(models: Map<string, Member>, options: QuantizeOptions) {
  const unlabelled = { ...options, labels: undefined };
  const calibration = await assignSamples(models, options.calibration, unlabelled);
  const validation = await assignSamples(models, options.validation, options);
  return (path: string): ModelOptions => {
    // Statistics and goals are the decoder's, even where it writes its own samples.
    const isBesideDecoder = models.has(DECODER) && path !== DECODER;
    const othersHaveSamples = isBesideDecoder || calibration.size + validation.size > 0;
    const isLeftOut = othersHaveSamples && !calibration.has(path) && !validation.has(path);
    return {
      ...options,
      ...(isLeftOut && WITHOUT_SAMPLES),
      ...(isBesideDecoder && { statistics: undefined }),
      ...{ calibration: calibration.get(path), validation: validation.get(path) },
      // A static recipe would else give int8 ports, which MediaPipe does not load.
      io: options.io ?? 'float32',
    };
  };
}

function refuseAllKept(kept: BitpressError[]): never {
  const { kind, report } = kept.find((error) => error.kind === 'degraded') ?? kept[0];
  const reasons = kept.map(({ message }) => message).join(' ');
  throw new BitpressError(kind, `No model of the bundle was quantized. ${reasons}`, report);
}

export async function quantizeBundle<Options extends QuantizeOptions>(
  { bundle, size }: { bundle: Bundle; size: number },
  options: Options,
  quantize: Quantize,
): Promise<QuantizeResult<Options>> {
  const models = modelsIn(bundle);
  refuseUnfitOptions(options, models);
  const optionsOf = await optionsByModel(models, options);
  const { maxBytes, jobs, signal } = options;
  const sections: SectionReport[] = [];
  const kept: BitpressError[] = [];
  const results = new Map<Member, Contents>();

  /** Returns nothing for a model that is kept as it was. */
  async function attempt(engine: Engine, [path, member]: [string, Member], room?: number) {
    await engine.useCores(jobs);
    const own = { ...optionsOf(path), maxBytes: room };
    try {
      const isDecoder = path === DECODER;
      const { contents, report } = await quantize(engine, { posted: member.file }, own, isDecoder);
      sections.push({ index: [...models.keys()].indexOf(path), modelType: path, report });
      return contents;
    } catch (error) {
      if (!(error instanceof BitpressError)) throw error;
      const share = error.kind === 'goal-not-met' && room ? `, which may take ${room} bytes` : '';
      const message = `'${path}'${share}: ${error.message}`;
      const named = new BitpressError(error.kind, message, error.report);
      if (error.kind !== 'unchanged' && !(error.kind === 'degraded' && isAuto(options)))
        throw named;
      kept.push(named);
      return undefined;
    }
  }

  // An engine holds its result only while its job lasts. So the decoder, or else the largest model,
  // comes last and is streamed from its engine, and the results of the others wait in memory.
  const last =
    [...models].find(([path]) => path === DECODER) ??
    [...models].reduce((a, b) => (b[1].size >= a[1].size ? b : a));
  for (const model of [...models].filter(([path]) => path !== last[0])) {
    await withEngine(options, async (engine) => {
      const contents = await attempt(engine, model);
      if (contents) results.set(model[1], heldContents(await deliver(contents, { signal })));
    });
  }
  return withEngine(options, async (engine) => {
    const room = maxBytes && (await roomFor(engine, { bundle, results }, last[1], maxBytes));
    const contents = await attempt(engine, last, room);
    if (contents) results.set(last[1], contents);
    if (results.size === 0) refuseAllKept(kept);
    const packed = await packBundle(engine, bundle, results, options);
    const model = await deliver(packed, options);
    const warnings = kept.map(({ message }) => ({
      code: 'model-kept',
      message: `Kept as it was: ${message}`,
    }));
    sections.sort((a, b) => a.index - b.index);
    return { model, report: await bundleReport(engine, sections, warnings, size, packed.size) };
  });
}
