// Changes to a model's samples. None of them loses good samples without a way back.
import { batch } from '@preact/signals';
import { classNamesIn, namesForScores } from '../lib/class-names';
import { unusedName } from '../lib/file-names';
import { formatCount, plural } from '../lib/format';
import { messageOf } from '../lib/wording';
import { offerUndo, tell } from './messages';
import { isRandom, type DataSource } from './request';
import type { Setup } from './setup';

const COMPARED_BYTES = 2 ** 20;

export const RANDOM_DATA: DataSource = { name: 'Random data', input: { random: 64 }, files: [] };

export function sourceOf(files: File[]): DataSource {
  const tops = new Set(files.map(({ name }) => name.split('/')[0]));
  const name = tops.size === 1 ? [...tops][0] : plural(files.length, 'file');
  const isOneFile = files.length === 1 && !files[0].name.includes('/');
  return { name, input: isOneFile ? files[0] : files, files };
}

/** Gives one model of a bundle its own samples, or with nothing takes them away. */
export function setDataOfMember(setup: Setup, member: string, own: DataSource | undefined): void {
  const { member: taker } = setup.summary.value.value ?? {};
  const before = setup.data.value;
  const byModel = new Map(
    before?.byModel ?? (before && taker && !isRandom(before) ? [[taker, before]] : []),
  );
  if (own) byModel.set(member, own);
  else byModel.delete(member);
  const files = [...new Set([...byModel.values()].flatMap((source) => source.files))];
  const input = Object.fromEntries([...byModel].map(([path, source]) => [path, source.input]));
  const data = files.length > 0 ? { ...sourceOf(files), input, byModel } : undefined;
  setData(setup, data, setup.dataOptions.value.labels);
}

export function removeSampleFiles(setup: Setup, unwanted: File[]): void {
  const left = setup.data.value?.files.filter((file) => !unwanted.includes(file)) ?? [];
  setData(setup, left.length > 0 ? sourceOf(left) : undefined, setup.dataOptions.value.labels);
}

async function haveSameBytes(a: Blob, b: Blob): Promise<boolean> {
  if (a.size !== b.size) return false;
  for (let at = 0; at < a.size; at += COMPARED_BYTES) {
    const read = async (blob: Blob) =>
      new Uint8Array(await blob.slice(at, at + COMPARED_BYTES).arrayBuffer());
    const [ours, theirs] = [await read(a), await read(b)];
    if (!ours.every((byte, index) => byte === theirs[index])) return false;
  }
  return true;
}

/** A file whose name is taken gets a number, unless it is the very same file again. */
export async function united(files: readonly File[]): Promise<File[]> {
  const kept = new Map<string, File>();
  const namesakes = new Map<string, File[]>();
  for (const file of files) {
    const earlier = namesakes.get(file.name) ?? [];
    namesakes.set(file.name, [...earlier, file]);
    const matches = await Promise.all(earlier.map((other) => haveSameBytes(file, other)));
    if (matches.includes(true)) continue;
    const name = unusedName(file.name, kept);
    kept.set(name, name === file.name ? file : new File([file], name));
  }
  return [...kept.values()];
}

/** Labels belong to the samples and go with them; how images are prepared belongs to the model. */
export function setData(setup: Setup, data: DataSource | undefined, labels?: File): void {
  const before = { data: setup.data.value, labels: setup.dataOptions.value.labels };
  const wasUsable = !isRandom(before.data) && setup.summary.value.value !== undefined;
  const apply = (next: typeof before) =>
    batch(() => {
      setup.data.value = next.data;
      setup.changeDataOptions({ labels: next.labels });
    });
  apply({ data, labels });
  if (wasUsable && !before.data?.files.every((file) => data?.files.includes(file)))
    offerUndo(`${data ? 'Replaced' : 'Removed'} ${before.data?.name}`, () => apply(before));
}

/** Samples that work stay, if those that would take their place do not. */
export async function offerData(setup: Setup, files: File[], labels?: File): Promise<void> {
  const data = sourceOf(await united(files));
  try {
    // In a bundle, samples that fit several models wait for the user to say whose they are.
    if (setup.summary.value.value && !isRandom(setup.data.value) && setup.members.length < 2)
      await setup.describe(data, { ...setup.dataOptions.value, labels: undefined });
    setData(setup, data, labels);
  } catch (error) {
    tell({
      tone: 'error',
      title: `Kept ${setup.data.value?.name}, since the new samples are not usable`,
      text: messageOf(error),
      action: { label: 'Use them anyway', run: () => setData(setup, data, labels) },
    });
  }
}

/** A file of labels either gives each sample its class, or gives each class its name. */
export async function takeLabels(setup: Setup, file: File): Promise<void> {
  const listed = await classNamesIn(file);
  if (!listed) {
    tell({ tone: 'good', title: `Using ${file.name} as the label of each sample` });
    return setup.changeDataOptions({ labels: file });
  }
  const { scoreCounts } = setup;
  // A detector or a segmenter has no single row of scores to count the names against.
  const names = setup.isClassifier ? namesForScores(listed, scoreCounts) : listed;
  if (!names) {
    return tell({
      tone: 'warning',
      title: `Skipped ${file.name}`,
      text: `It has ${plural(listed.length, 'name')}, but the model has ${formatCount(scoreCounts[0])} scores.`,
    });
  }
  setup.classNames.value = { file: file.name, names };
  const text = names === listed ? undefined : `Its first line, “${listed[0]}”, has no score.`;
  tell({
    tone: text ? 'info' : 'good',
    title: `Using ${file.name} as the names of the classes`,
    text,
  });
  // Where they are not the names that the samples go by, they still name the scores.
  const data = setup.data.value;
  const options = { ...setup.dataOptions.value, classes: file };
  const fits =
    names === listed &&
    data &&
    (await setup.describe(data, options).then(
      () => true,
      () => false,
    ));
  setup.changeDataOptions({ classes: fits ? file : undefined });
}
