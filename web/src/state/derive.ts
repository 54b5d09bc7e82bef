// Models made from others by anything but quantizing, and measurements made afterwards.
import { changeInterface, checkRuntime, compress, decompress, validate } from 'bitpress';
import type { DataOptions, InterfaceOptions, Verdict, Warning } from 'bitpress';
import { withoutExtension } from '../lib/file-names';
import { LITERT } from '../lib/litert';
import { inPageWords } from '../lib/wording';
import { setData } from './data';
import { startJob, type JobControls } from './jobs';
import { tell } from './messages';
import { addResult, replaceModel, rootOf } from './models';
import type { Compression, NewResult, OpenModel, Result } from './models';
import { isRandom, type Samples } from './request';

export const realOnly = (samples: Samples | undefined) =>
  isRandom(samples?.data) ? undefined : samples;

/** Those that the model was measured on, or else those that its setup now has. */
function samplesOf({ samples, setup, run }: OpenModel): Samples | undefined {
  const fresh = setup.samplesObstacle.value ? undefined : realOnly(setup.samples.value);
  // Nothing was fitted to fresh samples, unless statistics from elsewhere were.
  const unfitted = fresh && (run?.request.statistics ? fresh : { ...fresh, holdout: 0 });
  return realOnly(samples) ?? unfitted;
}

/** For the jobs that know nothing of state. */
const readingOf = (samples: Samples | undefined): DataOptions =>
  Object.fromEntries(
    Object.entries(samples?.options ?? {}).filter(
      ([name]) => name !== 'links' && name !== 'keepState',
    ),
  );

async function measure(source: OpenModel, file: Blob, samples: Samples, controls: JobControls) {
  const { data, options, holdout } = samples;
  const validation = await validate(source.file, file, data.input, {
    ...options,
    holdout,
    ...controls,
  });
  return { samples, validation, verdict: validation.verdict };
}

function onLiteRt(
  source: OpenModel,
  file: Blob,
  samples: Samples | undefined,
  controls: JobControls,
) {
  const data = { ...readingOf(samples), data: samples?.data.input, links: samples?.options.links };
  return checkRuntime(source.file, file, { ...data, ...LITERT, ...controls });
}

function asFitted(verdict: Verdict): Verdict {
  if (verdict.status === 'fail') return verdict;
  const summary = 'It was measured on samples that it may be fitted to, which proves nothing.';
  return { ...verdict, status: 'unproven', basis: 'calibration', summary };
}

/** `validate` cannot know what a model was fitted to, but the verdicts on the way to it do. */
function inLightOf(earlier: (Verdict | undefined)[], own: Verdict | undefined) {
  if (!own) return earlier.find((verdict) => verdict?.status === 'fail') ?? earlier.at(-1);
  return earlier.some((verdict) => verdict?.basis === 'calibration') ? asFitted(own) : own;
}

async function add(
  from: OpenModel,
  suffix: string,
  made: Omit<NewResult, 'fileName' | 'source'>,
  controls: JobControls,
) {
  const fileName = `${withoutExtension(from.fileName)}_${suffix}.tflite`;
  // Against the original, so that every result's figures can be set side by side.
  const source = rootOf(from);
  const { file, samples, compression } = made;
  const measured = samples && (await measure(source, file, samples, controls));
  const verdict = inLightOf([from.verdict, compression?.report.verdict], measured?.verdict);
  const isForLiteRt = !compression && source.compressed.length === 0;
  const runtime = isForLiteRt ? await onLiteRt(source, file, samples, controls) : undefined;
  await addResult({ ...made, ...measured, verdict, runtime, fileName, source }, controls);
}

function tellWarnings(warnings: Warning[]) {
  for (const { message } of warnings) tell({ tone: 'warning', title: inPageWords(message) });
}

const about = (model: OpenModel, title: string, failure: string) => ({
  title,
  failure,
  file: rootOf(model).file,
});

export function compressModel(model: OpenModel, options: Compression['options']) {
  const own = samplesOf(model);
  // Compressing is fitted to samples, so some must be kept from it.
  const samples = own?.holdout === 0 ? { ...own, holdout: model.setup.holdout.value } : own;
  return startJob(about(model, 'Compressing', 'The model was not compressed'), async (controls) => {
    const { model: bytes, report } = await compress(model.file, {
      ...readingOf(samples),
      holdout: samples?.holdout,
      ...options,
      ...controls,
      calibration: samples?.data.input,
      allowDegraded: true,
    });
    const label = options.bits ? `${options.bits}-bit tables` : 'tables by spec';
    const compression = { from: model, options, report };
    const suffix = `compressed${options.bits ? `_${options.bits}bit` : ''}`;
    await add(model, suffix, { label, file: new Blob([bytes]), samples, compression }, controls);
  });
}

export function decompressModel(model: OpenModel) {
  const samples = samplesOf(model);
  return startJob(
    about(model, 'Decompressing', 'The model was not decompressed'),
    async (controls) => {
      const { model: bytes, warnings } = await decompress(model.file, controls);
      await add(
        model,
        'plain',
        { label: 'decompressed', file: new Blob([bytes]), samples },
        controls,
      );
      tellWarnings(warnings);
    },
  );
}

export function retypeModel(model: OpenModel, options: Omit<InterfaceOptions, 'output'>) {
  const samples = samplesOf(model);
  const job = about(model, 'Changing the interface', 'The interface was not changed');
  return startJob(job, async (controls) => {
    const { model: bytes, warnings } = await changeInterface(model.file, {
      ...options,
      ...controls,
    });
    const label = `${options.inputType ?? 'same'} in, ${options.outputType ?? 'same'} out`;
    await add(
      model,
      label.replace(/\W+/g, '_'),
      { label, file: new Blob([bytes]), samples },
      controls,
    );
    tellWarnings(warnings);
  });
}

/** For a result that was made without real samples. The file and its run stay as they are. */
export function measureResult(model: Result) {
  const samples = samplesOf(model);
  return startJob(about(model, 'Measuring', 'The result was not measured'), async (controls) => {
    if (!samples) return;
    const measured = await measure(model.source, model.file, samples, controls);
    // Saved statistics may have been made of these very samples.
    const { statistics } = model.run ?? {};
    const mayBeFitted = statistics && !isRandom(statistics.samples?.data);
    const verdict = mayBeFitted ? asFitted(measured.verdict) : measured.verdict;
    replaceModel(model, { ...model, ...measured, verdict });
  });
}

/** Adds a model that came from elsewhere to the results of `reference`. */
export function compareWith({ setup, label, fileName, file }: OpenModel, reference: OpenModel) {
  const theirs = reference.setup;
  const own = realOnly(setup.samples.value);
  const chosen = own ?? realOnly(theirs.samples.value);
  // The samples are prepared for the reference's inputs.
  const image = { ...(setup.dataOptions.value.image ?? theirs.dataOptions.value.image) };
  return startJob(
    about(reference, 'Comparing', 'The models were not compared'),
    async (controls) => {
      if (!chosen) throw new Error('Add some real samples first.');
      const samples = { ...chosen, options: { ...chosen.options, image }, holdout: 0 };
      const measured = await measure(reference, file, samples, controls);
      const runtime =
        theirs.isOneModel && !theirs.isLanguageModel
          ? await onLiteRt(reference, file, samples, controls)
          : undefined;
      if (!theirs.data.value) {
        setData(theirs, samples.data);
        theirs.changeDataOptions(samples.options);
      }
      await addResult({ label, fileName, file, source: reference, ...measured, runtime }, controls);
    },
  );
}
