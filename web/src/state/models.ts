import { batch, computed, signal } from '@preact/signals';
import { inspect, inspectCompression } from 'bitpress';
import type { CompressedTensor, CompressionReport, Inspection, Validation } from 'bitpress';
import type { JobControls } from './jobs';
import type { Run } from './runs';

/** A file that the user opened, or one that the page made. */
export interface OpenModel {
  label: string;
  fileName: string;
  file: Blob;
  inspection: Inspection;
  compressed: CompressedTensor[];
  /** Why the model's look-up tables cannot be read. */
  compressionFault?: string;
  /** The model that it was made from. */
  source?: OpenModel;
  /** Against `source`. */
  validation?: Validation;
  run?: Run;
  compression?: CompressionReport;
}

export const models = signal<OpenModel[]>([]);

/** The model on show. */
export const current = signal<OpenModel>();

export const rootOf = (model: OpenModel): OpenModel =>
  model.source ? rootOf(model.source) : model;

/** The opened file that the model on show goes back to: the one to quantize. */
export const original = computed(() => current.value && rootOf(current.value));

/** All that was made from the original, oldest first. */
export const results = computed(() =>
  models.value.filter((model) => model.source && rootOf(model) === original.value),
);

async function compressionOf(file: Blob, { container }: Inspection, controls: JobControls) {
  if (container) return { compressed: [] };
  try {
    return { compressed: (await inspectCompression(file, controls)).tensors };
  } catch (error) {
    controls.signal.throwIfAborted();
    // The rest of such a model is still worth looking at.
    return { compressed: [], compressionFault: (error as Error).message };
  }
}

export type NewModel = Omit<OpenModel, 'inspection' | 'compressed'>;

export async function addModel(model: NewModel, controls: JobControls): Promise<OpenModel> {
  const inspection = await inspect(model.file, controls);
  const compression = await compressionOf(model.file, inspection, controls);
  const added = { ...model, inspection, ...compression };
  batch(() => {
    models.value = [...models.value, added];
    current.value = added;
  });
  return added;
}

let resultsMade = 0;

/** Results are numbered, since several may have the same description. */
export const addResult = (model: NewModel, controls: JobControls) =>
  addModel({ ...model, label: `${++resultsMade} · ${model.label}` }, controls);

export function closeModel(model: OpenModel): void {
  batch(() => {
    const root = rootOf(model);
    models.value = models.value.filter((other) => other !== model && rootOf(other) !== model);
    if (current.value && models.value.includes(current.value)) return;
    current.value = models.value.findLast((other) => rootOf(other) === root) ?? models.value.at(-1);
  });
}

/** Shows another model of a .litertlm file. */
export async function openSection(model: OpenModel, section: number, controls: JobControls) {
  const inspection = await inspect(model.file, { section, ...controls });
  replaceModel(model, { ...model, inspection });
}

export function replaceModel(before: OpenModel, after: OpenModel): void {
  batch(() => {
    for (const model of models.value) if (model.source === before) model.source = after;
    models.value = models.value.map((model) => (model === before ? after : model));
    if (current.value === before) current.value = after;
  });
}

export type Result = OpenModel & { source: OpenModel };

export const isResult = (model: OpenModel): model is Result => model.source !== undefined;
