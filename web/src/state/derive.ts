// Models made from others by anything but quantizing, and measurements made afterwards.
import { changeInterface, checkRuntime, compress, decompress, validate } from 'bitpress';
import type { DataOptions, InterfaceOptions, Verdict } from 'bitpress';
import { withoutExtension } from '../lib/file-names';
import { LITERT } from '../lib/litert';
import { setData } from './data';
import { runJob, startJob, type JobControls } from './jobs';
import { dismissErrors } from './messages';
import { addResult, replaceModel, rootOf } from './models';
import type { Compression, NewResult, OpenModel, Result } from './models';
import { judgingOf, isRandom, realOnly, type Samples } from './request';

/** Those that the model's setup now has. */
function freshSamples({ setup, run }: OpenModel): Samples | undefined {
  const fresh = setup.samplesObstacle.value ? undefined : realOnly(setup.samples.value);
  // Nothing was fitted to fresh samples, unless statistics from elsewhere were.
  return fresh && (run?.request.statistics ? fresh : { ...fresh, holdout: 0 });
}

const samplesOf = (model: OpenModel) => realOnly(model.samples) ?? freshSamples(model);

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
    ...judgingOf(source.setup.tuning.value),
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
  return { ...verdict, status: 'unproven', basis: 'calibration', headline: summary, summary };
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
      ...judgingOf(model.setup.tuning.value),
      ...options,
      ...controls,
      calibration: samples?.data.input,
      allowDegraded: true,
    });
    const made = options.target ? 'clusters' : 'tables';
    const label = options.bits ? `${options.bits}-bit ${made}` : `${made} by spec`;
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
        { label: 'decompressed', file: new Blob([bytes]), samples, warnings },
        controls,
      );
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
      { label, file: new Blob([bytes]), samples, warnings },
      controls,
    );
  });
}

/** Measures a result whose file owes nothing to the samples. */
async function measureLate(made: NewResult, samples: Samples, controls: JobControls) {
  const { source, file, run, isForeign } = made;
  const measured = await measure(source, file, samples, controls);
  // Saved statistics may have been made of these very samples.
  const mayBeFitted = run?.statistics && !isRandom(run.statistics.samples?.data);
  const verdict = mayBeFitted ? asFitted(measured.verdict) : measured.verdict;
  const isUnchecked = isForeign && source.setup.isOneModel && !source.setup.isLanguageModel;
  const runtime = isUnchecked ? await onLiteRt(source, file, samples, controls) : made.runtime;
  return { ...measured, verdict, runtime, isMeasuredLate: true } as const;
}

/** For a result that was made without real samples. The file and its run stay as they are. */
export function measureResult(model: Result) {
  const samples = freshSamples(model);
  // The user did not start this job, so only the errors that it may settle are taken down.
  dismissErrors();
  return runJob(about(model, 'Measuring', 'The result was not measured'), async (controls) => {
    if (samples)
      replaceModel(model, { ...model, ...(await measureLate(model, samples, controls)) });
  });
}

/**
 * Adds a model that came from elsewhere to the results of `reference`.
 * Its samples go along, so that the reference's setup holds the only controls for them.
 */
export function compareWith({ setup, label, fileName, file }: OpenModel, reference: OpenModel) {
  const theirs = reference.setup;
  const own = realOnly(setup.samples.value);
  return startJob(
    about(reference, 'Comparing', 'The models were not compared'),
    async (controls) => {
      if (own && own.data !== theirs.data.value) {
        const image = own.options.image ?? theirs.dataOptions.value.image;
        setData(theirs, own.data, own.options.labels);
        theirs.changeDataOptions({ ...own.options, image });
      }
      const made = { label, fileName, file, source: reference, isForeign: true } as const;
      const samples = realOnly(theirs.samples.value);
      // Without a pixel range it is added as it is, and measured once the user has chosen one.
      const isReady =
        samples && !(await theirs.describe(samples.data, samples.options)).needsImageRange;
      const measured = isReady && (await measureLate(made, { ...samples, holdout: 0 }, controls));
      await addResult({ ...made, ...measured }, controls);
    },
  );
}
