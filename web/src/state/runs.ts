import { matchRules, quantize } from 'bitpress';
import type { CurvePoint, LayerReport, Recipe, Report } from 'bitpress';
import { blobSink } from '../lib/blob-sink';
import { formatBytes, withoutExtension } from '../lib/format';
import { widerRecipes } from '../lib/widening';
import { startJob, type JobControls } from './jobs';
import { addResult, closeModel, rootOf, type OpenModel, type Result } from './models';
import { show } from './navigation';
import { savesToDisk } from './options';
import { chosenRecipe, labelOf } from './recipe';
import { isSearch, type Request } from './request';
import { measureStatistics, type StatisticsFile } from './statistics';

export interface Run {
  request: Request;
  report: Report;
  /** The rules that the result follows: a search may have chosen them. */
  rules: Request['recipe']['rules'];
  statistics?: StatisticsFile;
  /** Its own, or that of the run from whose curve it was picked. */
  curve: CurvePoint[];
  savedToDisk: boolean;
  ms: number;
}

declare function showSaveFilePicker(options: {
  suggestedName: string;
}): Promise<FileSystemFileHandle>;

const NAMES = { title: 'Quantizing', failure: 'The model was not quantized' };

export function resultFileName({ fileName, inspection }: OpenModel, { recipe }: Request): string {
  const suffix = recipe.isCustom ? 'quantized' : recipe.name;
  return `${withoutExtension(fileName)}_${suffix}.${inspection.container ? 'litertlm' : 'tflite'}`;
}

function labelFor({ recipe, tuning: { effort, minSnr, maxBytes } }: Request): string {
  const goal =
    minSnr === undefined ? maxBytes && `within ${formatBytes(maxBytes)}` : `for ${minSnr} dB`;
  return [goal ? `mixed, ${goal}` : labelOf(recipe), effort === 'best' && 'best']
    .filter(Boolean)
    .join(', ');
}

export function calibrateFor(model: OpenModel, request: Request, controls: JobControls) {
  const { data, dataOptions, recipe, tuning } = request;
  const { movingAverage, keepState } = tuning;
  const options = { ...dataOptions, movingAverage, keepState, histograms: isSearch(tuning) };
  return data && measureStatistics(model, data, { ...options, recipe: recipe.rules }, controls);
}

async function statisticsFor(model: OpenModel, request: Request, controls: JobControls) {
  if (request.statistics || !request.data) return request.statistics;
  const { needsCalibration } = await matchRules(model.file, request.recipe.rules, controls);
  return needsCalibration ? calibrateFor(model, request, controls) : undefined;
}

/** Undefined when the user closes the dialog. */
async function chooseDestination(model: OpenModel, fileName: string) {
  if (!savesToDisk(model.file)) return { ...blobSink(), fileName, savedToDisk: false };
  try {
    const output = await showSaveFilePicker({ suggestedName: fileName });
    return { output, blob: () => output.getFile(), fileName: output.name, savedToDisk: true };
  } catch (error) {
    if ((error as Error).name === 'AbortError') return undefined;
    throw error;
  }
}

async function run(
  model: OpenModel,
  request: Request,
  controls: JobControls,
  curve?: CurvePoint[],
) {
  const destination = await chooseDestination(model, resultFileName(model, request));
  if (!destination) return undefined;
  const { output, blob, fileName, savedToDisk } = destination;
  const started = performance.now();
  const statistics = await statisticsFor(model, request, controls);
  const { report } = await quantize(model.file, {
    ...request.dataOptions,
    ...request.tuning,
    ...controls,
    recipe: request.recipe.rules,
    target: request.target,
    calibration: request.data?.input,
    statistics: statistics?.file,
    // A poor result is shown as such, since its layers tell what to mend.
    allowDegraded: true,
    output,
  });
  const warnings = [...(statistics?.warnings ?? []), ...report.warnings];
  report.warnings = [...new Map(warnings.map((warning) => [warning.message, warning])).values()];

  const finished: Run = {
    request,
    report,
    rules: (report.search && (report.recipe as Recipe)) ?? request.recipe.rules,
    statistics,
    curve: curve ?? report.search?.curve ?? [],
    savedToDisk,
    ms: performance.now() - started,
  };
  const result = { label: labelFor(request), fileName, file: await blob(), source: model };
  const added = await addResult(
    { ...result, validation: report.validation, run: finished },
    controls,
  );
  show('results');
  return added;
}

export const startRun = (model: OpenModel, request: Request) =>
  startJob(NAMES, (controls) => run(model, request, controls));

/** The request of a run with other rules, and no goal that would choose rules again. */
function withRules({ request }: Run, name: string, rules: Recipe): Request {
  const tuning = { ...request.tuning, minSnr: undefined, maxBytes: undefined, curve: undefined };
  chosenRecipe.value = { name, rules, isCustom: true };
  return { ...request, tuning, recipe: chosenRecipe.value };
}

export const measureCurve = (model: Result, { request }: Run) =>
  startRun(rootOf(model), { ...request, tuning: { ...request.tuning, curve: true } });

export const pickPoint = (model: Result, from: Run, point: CurvePoint) =>
  startJob(NAMES, (controls) =>
    run(rootOf(model), withRules(from, 'mixed', point.recipe as Recipe), controls, from.curve),
  );

/** The error of a layer that gains less than this from a step was not in what the step widened. */
const WORTHWHILE_GAIN_DB = 3;

function ownSnrOf({ validation }: OpenModel, layer: LayerReport): number {
  return validation?.tensors.find(({ name }) => name === layer.name)?.ownSnrDb ?? Infinity;
}

/** Takes the smallest step that helps the layer. */
export const keepWider = (model: Result, from: Run, layer: LayerReport) =>
  startJob(NAMES, async (controls) => {
    const root = rootOf(model);
    let futile: OpenModel | undefined;
    for (const rules of await widerRecipes(root.file, from.rules as Recipe, layer, controls)) {
      const result = await run(root, withRules(from, from.request.recipe.name, rules), controls);
      if (result && futile) closeModel(futile);
      if (!result || ownSnrOf(result, layer) >= ownSnrOf(model, layer) + WORTHWHILE_GAIN_DB) return;
      futile = result;
    }
  });
