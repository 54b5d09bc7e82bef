import { batch, computed, signal } from '@preact/signals';
import { inspect, inspectCompression, modelsInBundle } from 'bitpress';
import type { CompressedTensor, CompressionReport, CurvePoint, Inspection } from 'bitpress';
import type { CompressOptions, Report, RuntimeCheck, Validation, Verdict, Warning } from 'bitpress';
import { baseName, unusedName } from '../lib/file-names';
import { messageOf } from '../lib/wording';
import { jobs, type JobControls } from './jobs';
import { dismissNotices, offerUndo, tell } from './messages';
import { show } from './navigation';
import type { ChosenRecipe, Request, Samples, StatisticsFile } from './request';
import { Setup } from './setup';

export interface Run {
  readonly request: Request;
  readonly report: Report;
  /** The rules that the result follows: `auto` or a search may have chosen them. */
  readonly rules: ChosenRecipe['rules'];
  readonly statistics?: StatisticsFile;
  /** Its own, or that of the run from whose curve it was picked. */
  readonly curve: CurvePoint[];
  readonly savedToDisk: boolean;
  readonly ms: number;
}

export interface Compression {
  readonly from: OpenModel;
  readonly options: Pick<
    CompressOptions,
    'bits' | 'spec' | 'form' | 'lossless' | 'force' | 'target'
  >;
  readonly report: CompressionReport;
}

/** How a result compares with the file that was opened, and on what. */
interface Measurement {
  readonly samples?: Samples;
  /** Has warnings of its own where it is not part of a run's report. */
  readonly validation?: Validation & { warnings?: Warning[] };
  readonly verdict?: Verdict;
  readonly runtime?: RuntimeCheck;
}

/** A file that the user opened, or one that the page made. */
export interface OpenModel extends Measurement {
  readonly label: string;
  readonly fileName: string;
  readonly file: Blob;
  readonly inspection: Inspection;
  /** For a .task file: the models in it, and the one that `inspection` describes. */
  readonly bundle?: { members: File[]; shown: File };
  readonly compressed: CompressedTensor[];
  /** Why the model's look-up tables cannot be read. */
  readonly compressionFault?: string;
  /** An opened file shares it with all its results. */
  readonly setup: Setup;
  /** Of a result: the opened file that it goes back to. */
  readonly source?: OpenModel;
  readonly run?: Run;
  readonly compression?: Compression;
  /** It came from elsewhere, and was only compared with `source`. */
  readonly isForeign?: true;
  /** Its file owes nothing to its samples, so it is measured again when they change. */
  readonly isMeasuredLate?: true;
  /** Of a change that has no report. */
  readonly warnings?: Warning[];
}

export type Result = OpenModel & { source: OpenModel };

export const isResult = (model: OpenModel): model is Result => model.source !== undefined;

export const isRefused = ({ verdict, runtime }: OpenModel) =>
  verdict?.status === 'fail' || runtime?.status === 'fail';

/** It may not leave the page in any form. */
export const isWithheld = (model: OpenModel) =>
  isRefused(model) && !model.setup.allowDegraded.value;

export const models = signal<OpenModel[]>([]);

/** The model that is shown. */
export const current = signal<OpenModel>();

export const openedModels = computed(() => models.value.filter((model) => !model.source));

export const rootOf = (model: OpenModel) => model.source ?? model;

/** All that was made from the same opened file, oldest first. */
export const resultsOf = ({ setup }: OpenModel) =>
  models.value.filter(isResult).filter((other) => other.setup === setup);

export const holdsResults = computed(() => models.value.some(isResult));

type Contents = Pick<OpenModel, 'inspection' | 'bundle' | 'compressed' | 'compressionFault'>;

async function contentsOf(file: Blob, controls: JobControls): Promise<Contents> {
  const members = (await modelsInBundle(file, controls))?.map(
    ({ name, contents }) => new File([contents], name),
  );
  if (members?.length) {
    const [shown] = members;
    return {
      inspection: await inspect(shown, controls),
      bundle: { members, shown },
      compressed: [],
    };
  }
  const inspection = await inspect(file, controls);
  try {
    const tables = inspection.container ? undefined : await inspectCompression(file, controls);
    return { inspection, compressed: tables?.tensors ?? [] };
  } catch (error) {
    // The rest of such a model is still worth looking at.
    return { inspection, compressed: [], compressionFault: messageOf(error) };
  } finally {
    controls.signal.throwIfAborted();
  }
}

export async function openModel(file: File, controls: JobControls): Promise<OpenModel> {
  const contents = await contentsOf(file, controls);
  const fileName = baseName(file.name);
  const label = unusedName(fileName, new Set(openedModels.value.map((model) => model.label)));
  const form = contents.bundle ? 'bundle' : contents.inspection.container ? 'container' : 'model';
  const setup = new Setup(file, form, contents.inspection, contents.bundle?.members);
  const model = { label, fileName, file, ...contents, setup };
  batch(() => {
    models.value = [...models.value, model];
    current.value = model;
  });
  return model;
}

export type NewResult = Omit<Result, keyof Contents | 'setup'>;

export function showResult(result: OpenModel): void {
  batch(() => {
    current.value = models.value.find(({ label }) => label === result.label) ?? current.value;
    show('results');
  });
}

let resultsMade = 0;

/** Results are numbered, since several may have the same description. */
export async function addResult(made: NewResult, controls: JobControls): Promise<void> {
  const contents = await contentsOf(made.file, controls);
  const { setup } = made.source;
  const result = { ...made, ...contents, setup, label: `${++resultsMade} · ${made.label}` };
  batch(() => {
    models.value = [...models.value, result];
    if (current.value?.setup === setup || current.value?.file === made.file) showResult(result);
    else {
      const action = { label: 'Show it', run: () => showResult(result) };
      tell({ tone: 'info', title: `A result of ${made.source.label} is ready`, action });
    }
  });
}

/** Closing an opened file closes its results, and stops all work on them. */
export function closeModel(model: OpenModel): void {
  const closed = isResult(model) ? [model] : [model, ...resultsOf(model)];
  const left = models.value.filter((other) => !closed.includes(other));
  for (const job of jobs.value) if (closed.some(({ file }) => file === job.file)) job.cancel();
  batch(() => {
    dismissNotices();
    models.value = left;
    if (current.value && left.includes(current.value)) return;
    current.value = left.findLast(({ setup }) => setup === model.setup) ?? left.at(-1);
  });
  if (!closed.some(isResult)) return;
  offerUndo(`Closed ${model.label}${closed.length > 1 ? ' and its results' : ''}`, () => {
    const isRootOpen = openedModels.value.some(({ setup }) => setup === model.setup);
    const root = isResult(model) && !isRootOpen ? [model.source] : [];
    const missing = closed.filter((one) => isResult(one) || !isRootOpen);
    models.value = [...models.value, ...root, ...missing];
    current.value = missing.at(-1);
  });
}

export function replaceModel(before: OpenModel, after: OpenModel): void {
  batch(() => {
    models.value = models.value.map((model) => (model === before ? after : model));
    if (current.value === before) current.value = after;
  });
}

/** Shows another model of a file that holds several. */
export async function openSection(model: OpenModel, section: number, controls: JobControls) {
  const bundle = model.bundle && { ...model.bundle, shown: model.bundle.members[section] };
  const inspection = await (bundle
    ? inspect(bundle.shown, controls)
    : inspect(model.file, { section, ...controls }));
  replaceModel(model, { ...model, inspection, bundle });
}
