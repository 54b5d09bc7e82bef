// What a quantization is asked for, apart from its recipe and its data.
import { signal } from '@preact/signals';
import type { InterfaceType, QuantizeOptions, RuntimeName, TargetProfile } from 'bitpress';
import type { Choice } from '../ui/choice';

export const RUNTIMES: Choice<RuntimeName>[] = [
  ['litert', 'LiteRT'],
  ['micro', 'TFLite Micro'],
];

export const INTERFACE_TYPES: Choice<InterfaceType>[] = [
  ['float32', 'float32'],
  ['int8', 'int8'],
  ['uint8', 'uint8'],
  ['int16', 'int16'],
];

export const target = signal<TargetProfile>({ runtime: 'litert' });

export type Tuning = Pick<
  QuantizeOptions,
  | 'effort'
  | 'minSnr'
  | 'maxBytes'
  | 'timeBudget'
  | 'inputType'
  | 'outputType'
  | 'align'
  | 'movingAverage'
  | 'keepState'
>;

export const tuning = signal<Tuning>({});

export function tune(change: Tuning): void {
  tuning.value = { ...tuning.value, ...change };
}

export const canSaveToDisk = 'showSaveFilePicker' in window;

/** Until the user sets it, this follows the model's size. */
export const chosenSaveToDisk = signal<boolean>();

const LARGE_MODEL_BYTES = 2 ** 30;

export const savesToDisk = (model: Blob) =>
  canSaveToDisk && (chosenSaveToDisk.value ?? model.size >= LARGE_MODEL_BYTES);
