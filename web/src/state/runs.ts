import { quantize, type AutoCandidate, type CurvePoint, type Recipe } from 'bitpress';
import { blobSink } from '../lib/blob-sink';
import { LITERT } from '../lib/litert';
import { startJob, type JobControls } from './jobs';
import { addResult, type NewResult, type OpenModel, type Result, type Run } from './models';
import { resultFileName, resultLabel } from './naming';
import { adoptRequest, effortOf } from './recipe';
import { NO_GOAL, optionsOf, type Request } from './request';
import { statisticsFor } from './statistics';

declare function showSaveFilePicker(options: {
  suggestedName: string;
}): Promise<FileSystemFileHandle>;

const quantizing = ({ file }: OpenModel) => ({
  title: 'Quantizing',
  failure: 'The model was not quantized',
  file,
});

/** Undefined when the user closes the dialog. */
async function chooseDestination({ setup }: OpenModel, fileName: string) {
  if (!setup.savesToDisk.value) return { ...blobSink(), fileName, savedToDisk: false };
  try {
    const output = await showSaveFilePicker({ suggestedName: fileName });
    return { output, blob: () => output.getFile(), fileName: output.name, savedToDisk: true };
  } catch (error) {
    if ((error as Error).name === 'AbortError') return undefined;
    throw error;
  }
}

/** Quantizes an opened file. `carried` is what the run takes over from the one that led to it. */
async function makeResult(
  source: OpenModel,
  request: Request,
  controls: JobControls,
  carried: Partial<Pick<Run, 'curve'>> = {},
): Promise<NewResult | undefined> {
  const destination = await chooseDestination(source, resultFileName(source, request));
  if (!destination) return undefined;
  const { output, blob, fileName, savedToDisk } = destination;
  const { samples, recipe } = request;
  const started = performance.now();
  const statistics = await statisticsFor(source.setup, request, controls);
  const { report } = await quantize(source.file, {
    ...optionsOf({ ...request, statistics }),
    ...controls,
    recipe: recipe.rules,
    calibration: samples?.data.input,
    statistics: statistics?.file,
    runtimeCheck: LITERT,
    // A result that fails is kept in the page, since its layers tell what to mend.
    // In a bundle, `auto` would rather leave a failing model as it was.
    allowDegraded: (!savedToDisk && source.setup.hasOneVerdict) || request.allowDegraded,
    output,
  });
  const warnings = [...(statistics?.warnings ?? []), ...report.warnings];
  report.warnings = [...new Map(warnings.map((warning) => [warning.message, warning])).values()];

  const { validation, verdict, runtime, search, auto } = report;
  const finished: Run = {
    request,
    report,
    rules: ((search ?? auto) && (report.recipe as Recipe)) ?? recipe.rules,
    statistics,
    curve: search?.curve ?? [],
    savedToDisk,
    ms: performance.now() - started,
    ...carried,
  };
  const made = { label: resultLabel(request), fileName, file: await blob(), source };
  return { ...made, samples, validation, verdict, runtime, run: finished };
}

async function run(...[source, request, controls, carried]: Parameters<typeof makeResult>) {
  const made = await makeResult(source, request, controls, carried);
  if (made) await addResult(made, controls);
}

export const startRun = (source: OpenModel, request: Request) =>
  startJob(quantizing(source), (controls) => run(source, request, controls));

/** The request with other rules, and no goal that would choose rules again. */
const withRules = (request: Request, name: string, rules: Recipe): Request => ({
  ...request,
  tuning: { ...request.tuning, ...NO_GOAL },
  recipe: { name, rules, isCustom: true },
});

/** The run's request, with the rules that `auto` chose in its place. */
function settledRequest(run: Run): Request {
  const { request, rules, report } = run;
  if (!report.auto || !Array.isArray(rules)) return request;
  const tuning = { ...request.tuning, effort: effortOf(run) };
  return withRules({ ...request, tuning }, request.recipe.name, rules);
}

export function measureCurve({ source }: Result, from: Run) {
  const request = settledRequest(from);
  return startRun(source, { ...request, tuning: { ...request.tuning, curve: true } });
}

function pick({ source }: Result, { curve }: Run, picked: Request) {
  adoptRequest(source.setup, picked);
  return startJob(quantizing(source), (controls) => run(source, picked, controls, { curve }));
}

export const pickPoint = (model: Result, from: Run, point: CurvePoint) =>
  pick(model, from, withRules(from.request, 'mixed', point.recipe as Recipe));

export function pickCandidate(model: Result, from: Run, { name, recipe, tuned }: AutoCandidate) {
  const tuning = { ...from.request.tuning, effort: tuned ? ('best' as const) : undefined };
  return pick(
    model,
    from,
    withRules({ ...from.request, tuning }, `${name} by auto`, recipe as Recipe),
  );
}
