// Takes whatever files the user hands over, and puts each where it belongs.
import { batch } from '@preact/signals';
import exampleModel from '../../example/shapes.tflite?url';
import examplePictures from '../../example/shapes.zip?url';
import { droppedFiles } from '../lib/dropped-files';
import { isLabelFile, kindOf } from '../lib/file-kinds';
import { changeDataOptions, dataOptions, dataSource, replaceData } from './data';
import { runJob, startJob, type JobControls } from './jobs';
import { tell } from './messages';
import { addModel } from './models';
import { show, view } from './navigation';
import { importRecipe, loadBuiltIns } from './recipe';
import { select } from './selection';
import { importStatistics } from './statistics';

async function openModel(file: File, controls: JobControls) {
  const fileName = file.name.split('/').at(-1) ?? file.name;
  await loadBuiltIns();
  await addModel({ label: fileName, fileName, file }, controls);
  select(undefined, 0);
  if (view.value !== 'tables') show('setup');
}

const opening = (name: string) => ({ title: `Opening ${name}`, failure: `Cannot open ${name}` });

export async function openRecipe(file: File): Promise<void> {
  await runJob(opening(file.name), async () => {
    await importRecipe(file);
    tell({ tone: 'good', title: `Using the recipe ${file.name}` });
  });
}

export async function openStatistics(files: File[]): Promise<void> {
  await runJob(opening('the statistics'), async (controls) => {
    await importStatistics(files, controls);
    tell({ tone: 'good', title: 'Using saved statistics in place of calibrating' });
  });
}

function takeData(files: File[]) {
  if (files.length === 1 && isLabelFile(files[0]) && dataSource.value)
    changeDataOptions({ labels: files[0] });
  else replaceData(files);
}

async function open(listing: Promise<File[]>): Promise<void> {
  const sorted = await startJob(opening('the files'), async () => {
    const files = await listing;
    if (files.length === 0) throw new Error('The folder is empty.');
    const kinds = await Promise.all(files.map((file) => kindOf(file, files.length === 1)));
    return Object.groupBy(files, (_, index) => kinds[index]);
  });
  const { model = [], recipe = [], statistics, data } = sorted ?? {};
  // Models first, since the rest goes to the model on show.
  for (const file of model)
    await runJob(opening(file.name), (controls) => openModel(file, controls));
  if (data) takeData(data);
  for (const file of recipe) await openRecipe(file);
  if (statistics) await openStatistics(statistics);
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
    await openModel(model, controls);
    batch(() => {
      dataSource.value = {
        name: pictures.name,
        input: pictures,
        files: [pictures],
        isExample: true,
      };
      dataOptions.value = { image: { range: '0..1' } };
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
