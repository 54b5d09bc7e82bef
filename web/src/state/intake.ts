// Takes whatever files the user hands over, and puts each where it belongs.
import { batch, signal } from '@preact/signals';
import exampleModel from '../../example/shapes.tflite?url';
import examplePictures from '../../example/shapes.zip?url';
import { callWorker } from '../lib/call-worker';
import { droppedFiles } from '../lib/dropped-files';
import { kindOf, type FileKind } from '../lib/file-kinds';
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
    await importStatistics(model, files, controls);
    tell({ tone: 'good', title: 'Using saved statistics in place of calibrating' });
  });
}

async function sort(files: File[], isAlone: boolean): Promise<Sorted> {
  const kinds = await Promise.all(files.map((file) => kindOf(file, isAlone)));
  return Object.groupBy(files, (_, index) => kinds[index]);
}

/** Prose is samples only for a model that takes tokens. */
function passedOver({ takesText }: Setup, { prose = [] }: Sorted): File[] {
  if (takesText || prose.length === 0) return [];
  const names = prose.map(({ name }) => name).join(', ');
  tell({ tone: 'info', title: `Passed over ${names}`, text: 'This model takes no text.' });
  return prose;
}

/** Adds to the model's samples, where a drop replaces them. */
export const addSamples = (setup: Setup, files: File[]) =>
  startJob({ ...opening('the samples'), file: setup.file }, async () => {
    const sorted = await sort(files, files.length === 1);
    const { labels = [], tokenizer = [] } = sorted;
    const others = [...labels, ...tokenizer, ...passedOver(setup, sorted)];
    const more = files.filter((file) => !others.includes(file));
    const all = [...(setup.data.value?.files ?? []), ...more];
    for (const file of tokenizer) setup.changeDataOptions({ tokenizer: file });
    if (more.length > 0) await offerData(setup, all, setup.dataOptions.value.labels);
    for (const file of labels) await takeLabels(setup, file);
  });

function unpacked(file: File, { signal }: JobControls) {
  if (!/^[^/]*\.zip$/i.test(file.name)) return [file];
  const worker = new Worker(new URL('../lib/unzip-worker.ts', import.meta.url), { type: 'module' });
  return callWorker<AsFolder>(worker, [file], signal);
}

async function giveTo(owners: OpenModel[], sorted: Sorted) {
  const { data = [], prose = [], tokenizer = [], labels = [], recipe = [], statistics } = sorted;
  await runJob(opening('the samples'), async () => {
    for (const { setup } of owners) {
      const samples = passedOver(setup, sorted).length > 0 ? data : [...data, ...prose];
      for (const file of tokenizer) setup.changeDataOptions({ tokenizer: file });
      if (samples.length > 0) await offerData(setup, samples);
      for (const file of labels) await takeLabels(setup, file);
    }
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
    return sort(files, files.length === 1);
  });
  if (!sorted) return;
  const { model: modelFiles = [], ...rest } = sorted;
  const owners: OpenModel[] = [];
  for (const file of modelFiles) {
    const model = await runJob(opening(file.name), (controls) => showModel(file, controls));
    if (model) owners.push(model);
  }
  // What came with a model that failed to open was not meant for the one on show.
  const fallback = shown ?? current.value;
  if (modelFiles.length === 0 && fallback) owners.push(rootOf(fallback));
  const all = { ...waiting.value, ...rest };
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
