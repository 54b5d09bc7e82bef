import type { TensorComparison, Validation } from 'bitpress';
import { formatDb } from './format';

/** Also the names of colour tokens. */
export type Grade = 'good' | 'fair' | 'poor';

/** The lowest own SNR in dB of each colour of a layer. They point to suspects, and judge no model. */
export const LAYER_BOUNDS = { good: 30, fair: 20 };

/** The SNR that a validation gives where there is no error at all. */
export const EXACT_DB = 200;

export const gradeOf = (snrDb: number): Grade =>
  snrDb >= LAYER_BOUNDS.good ? 'good' : snrDb >= LAYER_BOUNDS.fair ? 'fair' : 'poor';

export const formatSnr = (snrDb: number) => (snrDb >= EXACT_DB ? 'exact' : formatDb(snrDb));

/** The error's RMS as a share of the signal's. */
export const relativeError = (snrDb: number) => 10 ** (-snrDb / 20);

const indexes = new WeakMap<Validation, Map<string, TensorComparison>>();

/** The error of a tensor of the quantized model. */
export function comparisonOf(validation: Validation | undefined, subgraph: number, tensor: number) {
  if (!validation) return undefined;
  const index =
    indexes.get(validation) ??
    new Map(
      validation.tensors.map((row) => [`${row.quantizedSubgraph}/${row.quantizedTensor}`, row]),
    );
  indexes.set(validation, index);
  return index.get(`${subgraph}/${tensor}`);
}
