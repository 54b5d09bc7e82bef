// Takes whatever files the user gives, and puts each where it belongs.
import { batch, signal } from '@preact/signals';
import exampleModel from '../../example/shapes.tflite?url';
import examplePictures from '../../example/shapes.zip?url';
import { callWorker } from '../lib/call-worker';
import { checkpointAmong, lastCheckpoint } from '../lib/checkpoint';
import { classNamesIn, namesForScores } from '../lib/class-names';
import { droppedFiles } from '../lib/dropped-files';
import { kindOf, type FileKind } from '../lib/file-kinds';
import { plural } from '../lib/format';
import type { AsFolder } from '../lib/unzip-worker';
import { offerData, sourceOf, takeLabels } from './data';
import { runJob, startJob, type JobControls } from './jobs';
import { tell } from './messages';
import { current, openModel, rootOf, type OpenModel } from './models';
import { show, view } from './navigation';
import { importRecipe, loadBuiltIns } from './recipe';
import { select } from './selection';
import type { Setup } from './setup';
import { importStatistics } from './statistics';

type Sorted = Partial<Record<FileKind, File[]>>;

/** What came before any model, and goes to the first that opens. */
export const waiting = signal<Sorted>({});

async function showModel(file: File, controls: JobControls) {
  await loadBuiltIns();
  const model = await openModel(file, controls);
  select(undefined, 0);
  if (view.value !== 'tables') show('setup');
  return model;
}

const opening = (name: string) => ({ title: `Opening ${name}`, failure: `Cannot open ${name}` });

export async function openRecipe(setup: Setup, file: File): Promise<void> {
  await runJob(opening(file.name), async () => {
    await importRecipe(setup, file);
    tell({ tone: 'good', title: `Using the recipe ${file.name}` });
  });
}

export async function openStatistics(model: OpenModel, files: File[]): Promise<void> {
  await runJob({ ...opening('the statistics'), file: model.file }, async (controls) => {
    if (model.bundle && model.bundle.members.length > 1)
      throw new Error('Statistics are for one model, and this bundle has several.');
    await importStatistics(model, files, controls);
    tell({ tone: 'good', title: 'Using saved statistics in place of calibrating' });
  });
}

async function sort(given: File[]): Promise<Sorted> {
  const { checkpoint, spare } = checkpointAmong(given);
  if (spare.length > 0) {
    tell({
      tone: 'info',
      title: `Skipped ${plural(spare.length, 'file')} of a Hugging Face folder`,
      text: 'Its weights are not needed: Bitpress quantizes the .tflite file made from them.',
    });
  }
  const taken = new Set([...checkpoint, ...spare]);
  const files = given.filter((file) => !taken.has(file));
  const kinds = await Promise.all(files.map((file) => kindOf(file, given.length === 1)));
  return { ...Object.groupBy(files, (_, index) => kinds[index]), checkpoint };
}

function joined(earlier: Sorted, later: Sorted): Sorted {
  const kinds = Object.keys({ ...earlier, ...later }) as FileKind[];
  return Object.fromEntries(
    kinds.map((kind) => [kind, [...(earlier[kind] ?? []), ...(later[kind] ?? [])]]),
  );
}

/** A text file names the model's classes, or is samples for a model that takes tokens. */
async function sortProse({ takesText, scoreCounts }: Setup, files: File[]) {
  const [lists, texts]: File[][] = [[], []];
  for (const file of files) {
    const names = await classNamesIn(file);
    (names && namesForScores(names, scoreCounts) ? lists : texts).push(file);
  }
  if (texts.length > 0) {
    const name = texts.length > 3 ? sourceOf(texts).name : texts.map((own) => own.name).join(', ');
    tell(
      takesText
        ? { tone: 'good', title: `Using ${name} as sample text` }
        : { tone: 'info', title: `Skipped ${name}`, text: 'This model takes no text.' },
    );
  }
  return { lists, texts: takesText ? texts : [] };
}

/** With `isAdded` the samples join the model's own, and otherwise they replace them. */
async function takeSamples(setup: Setup, sorted: Sorted, isAdded: boolean) {
  const {
    data = [],
    prose = [],
    tokenizer: tokenizers = [],
    labels = [],
    checkpoint = [],
  } = sorted;
  const { lists, texts } = await sortProse(setup, prose);
  if (checkpoint.length > 0) setup.changeDataOptions({ checkpoint: lastCheckpoint(checkpoint) });
  // Where a folder has both, only tokenizer.json is sure to give the ids that the model takes.
  const tokenizer = tokenizers.findLast(({ name }) => /\.json$/i.test(name)) ?? tokenizers.at(-1);
  if (tokenizer) setup.changeDataOptions({ tokenizer });
  const samples = [...data, ...texts];
  if (samples.length > 0) {
    const kept = isAdded ? (setup.data.value?.files ?? []) : [];
    await offerData(
      setup,
      [...kept, ...samples],
      isAdded ? setup.dataOptions.value.labels : undefined,
    );
  }
  for (const file of [...labels, ...lists]) await takeLabels(setup, file);
}

/** Adds to the model's samples, where a drop replaces them. */
export const addSamples = (setup: Setup, files: File[]) =>
  startJob({ ...opening('the samples'), file: setup.file }, async () => {
    const { model = [], recipe = [], statistics = [], ...sorted } = await sort(files);
    // The user says that these are samples, whatever they look like.
    const data = [...model, ...recipe, ...statistics];
    await takeSamples(setup, joined(sorted, { data }), true);
  });

/** Takes only the checkpoint, whatever else its folder holds. */
export function chooseCheckpoint(setup: Setup, files: File[]): void {
  const { checkpoint } = checkpointAmong(files);
  if (checkpoint.length > 0) return setup.changeDataOptions({ checkpoint });
  tell({
    tone: 'error',
    title: 'This folder is no Hugging Face checkpoint',
    text: 'A checkpoint has config.json, and beside it a tokenizer or preprocessor_config.json.',
  });
}

function unpacked(file: File, { signal }: JobControls) {
  if (!/^[^/]*\.zip$/i.test(file.name)) return [file];
  const worker = new Worker(new URL('../lib/unzip-worker.ts', import.meta.url), { type: 'module' });
  return callWorker<AsFolder>(worker, [file], signal);
}

async function giveTo(owners: OpenModel[], sorted: Sorted) {
  const { recipe = [], statistics } = sorted;
  await runJob(opening('the samples'), async () => {
    for (const { setup } of owners) await takeSamples(setup, sorted, false);
  });
  const last = owners[owners.length - 1];
  for (const file of recipe) await openRecipe(last.setup, file);
  if (statistics) await openStatistics(last, statistics);
}

async function open(listing: Promise<File[]>): Promise<void> {
  const shown = current.value;
  const sorted = await startJob(opening('the files'), async (controls) => {
    const parts: File[][] = [];
    for (const file of await listing) parts.push(await unpacked(file, controls));
    const files = parts.flat();
    if (files.length === 0) throw new Error('The folder is empty.');
    return sort(files);
  });
  if (!sorted) return;
  const { model: modelFiles = [], ...rest } = sorted;
  const owners: OpenModel[] = [];
  for (const file of modelFiles) {
    const model = await runJob(opening(file.name), (controls) => showModel(file, controls));
    if (model) owners.push(model);
  }
  // What came with a model that failed to open was not meant for the one that is shown.
  const fallback = shown ?? current.value;
  if (modelFiles.length === 0 && fallback) owners.push(rootOf(fallback));
  const all = joined(waiting.value, rest);
  waiting.value = current.value ? {} : all;
  if (owners.length > 0) await giveTo(owners, all);
}

export const openFiles = (files: File[]) => open(Promise.resolve(files));

export const openDropped = (transfer: DataTransfer) => open(droppedFiles(transfer));

async function fetchFile(url: string, name: string): Promise<File> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${name}: HTTP status ${response.status}`);
  return new File([await response.blob()], name);
}

export const openExample = () =>
  startJob(opening('the example'), async (controls) => {
    const [model, pictures] = await Promise.all([
      fetchFile(exampleModel, 'shapes.tflite'),
      fetchFile(examplePictures, 'shapes.zip'),
    ]);
    const { setup } = await showModel(model, controls);
    batch(() => {
      waiting.value = {};
      setup.data.value = sourceOf([pictures]);
      setup.dataOptions.value = { image: { range: '0..1' } };
    });
  });

interface LaunchQueue {
  setConsumer(consume: (launch: { files: FileSystemFileHandle[] }) => void): void;
}

/** Opens the files that the operating system starts the installed app with. */
export function openLaunchedFiles(): void {
  (window as { launchQueue?: LaunchQueue }).launchQueue?.setConsumer(({ files }) => {
    if (files.length > 0) void open(Promise.all(files.map((handle) => handle.getFile())));
  });
}
