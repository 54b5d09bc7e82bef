import {
  BitpressError,
  describeData,
  heldOutIndices,
  matchRules,
  quantize,
  readSamples,
  validate,
} from 'bitpress';
import type { LayerReport, Recipe, Validation } from 'bitpress';
import { formatDb } from '../lib/format';
import { sum, upTo } from '../lib/numbers';
import { matchAt } from '../lib/op-matches';
import { relativeError } from '../lib/quality';
import { costliestLayer, gainDb, producersOf, stepsFor, worthwhile } from '../lib/widening';
import type { Layer, NoiseOf } from '../lib/widening';
import { startJob, type JobControls } from './jobs';
import { tell } from './messages';
import { addResult, replaceModel, type Result, type Run } from './models';
import { adoptRequest } from './recipe';
import type { Request, Samples } from './request';
import { makeResult, quantizing, settledRequest, withRules } from './runs';
import { statisticsFor } from './statistics';

const TRIAL_SAMPLES = 12;

/** The run's rules, with whatever the user has done to them since. */
function rulesNow({ setup }: Result, { request, rules }: Run) {
  const { name, rules: edited, isCustom } = setup.recipe.value;
  const isEdit = isCustom && name === request.recipe.name && Array.isArray(edited);
  if (!isEdit) return { rules: rules as Recipe, keepsEdits: false };
  if (rules === request.recipe.rules) return { rules: edited, keepsEdits: true };
  const known = new Set([rules, request.recipe.rules].flat().map((rule) => JSON.stringify(rule)));
  const added = edited.filter((rule) => !known.has(JSON.stringify(rule)));
  return { rules: [...(rules as Recipe), ...added], keepsEdits: true };
}

function noiseIn({ outputs }: Validation): number {
  const heard = outputs.filter(({ silent }) => !silent);
  return sum(heard.map(({ snrDb }) => relativeError(snrDb) ** 2));
}

const isBetter = (after: Validation, before: Validation) =>
  noiseIn(after) < noiseIn(before) && after.worstSnrDb >= before.worstSnrDb;

/** Steps are chosen on samples that were not held out, so that the verdict stays honest. */
async function trialSamples(
  { source, verdict, run }: Result,
  samples: Samples,
  controls: JobControls,
) {
  const { data, holdout } = samples;
  const options = { ...samples.options, ...controls };
  const { samples: count } = await describeData(source.file, data.input, options);
  const isLinked =
    options.links ?? run?.report.warnings.find(({ code }) => code === 'state-linked');
  const inOrder = verdict?.state !== undefined || isLinked !== undefined;
  const heldOut = new Set(heldOutIndices(count, { holdout, inOrder }));
  const fitted = upTo(count).filter((index) => !heldOut.has(index));
  const stride = inOrder ? 1 : Math.ceil(fitted.length / TRIAL_SAMPLES);
  const loaded = [];
  for (const start of fitted.filter((_, at) => at % stride === 0).slice(0, TRIAL_SAMPLES))
    loaded.push(...(await readSamples(source.file, data.input, { ...options, start, count: 1 })));
  return loaded.map(({ inputs, signature }) => ({ inputs, signature: signature || undefined }));
}

/** Quantizes in the plainest way and keeps nothing but the figure. */
async function trialsOf(model: Result, request: Request, samples: Samples, controls: JobControls) {
  const { inputType, outputType, align } = request.tuning;
  const { keepState } = samples.options;
  const statistics = await statisticsFor(model.setup, request, controls, { isTrial: true });
  const validation = await trialSamples(model, samples, controls);
  const [{ file }, { links }, { signal }] = [model.source, request, controls];
  let done = 0;
  const noiseOf: NoiseOf = async (recipe) => {
    controls.onProgress({ stage: `trial ${++done}`, done: 0, total: 0 });
    // Given the samples itself, `quantize` would also compare every layer and try other recipes.
    const { model: trial } = await quantize(file, {
      ...{ inputType, outputType, align, recipe, links, signal },
      statistics: statistics?.file,
      target: request.target,
      allowDegraded: true,
      runtimeCheck: false,
    });
    const options = { keepState, links, signal, outputsOnly: true };
    return noiseIn(await validate(file, trial, validation, options));
  };
  return noiseOf;
}

/** What a refused trial says of the noise: none is left, or the step cannot be taken. */
function noiseOfRefused(error: unknown): number {
  if (error instanceof BitpressError && error.kind === 'unchanged') return 0;
  if (
    error instanceof BitpressError &&
    ['unsupported', 'bad-recipe', 'degraded'].includes(error.kind)
  )
    return Infinity;
  throw error;
}

async function quantizedLayers(model: Result, from: Run, rules: Recipe, controls: JobControls) {
  const { ops } = await matchRules(model.source.file, rules, controls);
  return from.report.layers.flatMap((layer): Layer[] => {
    const match = matchAt(ops, layer.subgraph, layer.floatIndex);
    return match && !['float32', 'other'].includes(layer.precision) ? [{ ...layer, match }] : [];
  });
}

/** Widens the given layer, or else the one that costs the outputs most, if the outputs gain. */
export function keepWider(model: Result, from: Run, samples: Samples, wanted?: LayerReport) {
  const { source, setup } = model;
  const { rules, keepsEdits } = rulesNow(model, from);
  const { name } = from.request.recipe;
  const statistics = setup.loadedStatistics.value ?? from.request.statistics;
  const request = withRules({ ...settledRequest(from), samples, statistics }, name, rules);

  return startJob({ ...quantizing(source), title: 'Keeping a layer wider' }, async (controls) => {
    const layers = await quantizedLayers(model, from, rules, controls);
    const measure = await trialsOf(model, request, samples, controls);
    const noise = await measure(rules);
    const noiseOf: NoiseOf = (recipe) => measure(recipe).catch(noiseOfRefused);
    const layer = wanted
      ? layers.find(({ subgraph, index }) => subgraph === wanted.subgraph && index === wanted.index)
      : layers.length > 0 && (await costliestLayer(rules, layers, noise, noiseOf));
    if (!layer) throw new Error('No rule can make such a layer any wider.');

    const producers = producersOf(layer, layers, model.inspection.subgraphs[layer.subgraph]);
    const steps = [];
    for (const step of stepsFor(rules, layer, producers)) {
      // With no noise left, nothing is quantized any more.
      const left = (await noiseOf(step.rules)) || Infinity;
      steps.push({ ...step, gainDb: gainDb(noise, left) });
    }
    const giveUp = (text: string) => {
      if (!wanted) replaceModel(model, { ...model, cannotWiden: true });
      tell({ tone: 'info', title: `Keeping ${layer.shortName} wider does not help`, text });
    };
    const step = worthwhile(steps);
    if (!step) {
      const best = Math.max(0, ...steps.map((tried) => tried.gainDb));
      return giveUp(`The outputs gain ${formatDb(best)} at most, so nothing was changed.`);
    }
    const next = withRules(request, name, step.rules);
    const widened = step.layers.map(({ shortName }) => shortName);
    const made = await makeResult(source, next, controls, { widened });
    if (!made) return;
    // After edits by hand, the two results differ by more than this step.
    const isComparable =
      statistics === from.request.statistics &&
      JSON.stringify(rules) === JSON.stringify(from.rules);
    const [before, after] = [model.validation, made.validation];
    if (isComparable && before && after && !made.run?.savedToDisk && !isBetter(after, before))
      return giveUp('Its gain did not hold on the held-out samples, so nothing was changed.');
    adoptRequest(setup, next, keepsEdits);
    await addResult(made, controls);
  });
}
