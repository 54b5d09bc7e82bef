/** How far a tensor is from its reference. docs/validation.md defines each figure. */
export interface Metrics {
  mse: number;
  /** From -200 to 200, which stands for no error at all. */
  snrDb: number;
  cosineSimilarity: number;
  klDivergence: number;
  medianDiffRatio: number;
}

export interface OutputComparison extends Metrics {
  name: string;
  shortName: string;
  /** Indices in the reference model. */
  subgraph: number;
  tensor: number;
  /** For an output with one row of scores: the share of samples, 0 to 1, with the same best. */
  top1Agreement?: number;
  /** The reference's output was zero throughout, so its SNR says little. */
  silent: boolean;
}

export interface TensorComparison extends Metrics {
  name: string;
  shortName: string;
  /** Indices in the reference model. */
  subgraph: number;
  tensor: number;
  /** The reference op that writes the tensor. Both are absent for an input. */
  op?: number;
  opName?: string;
  /** The tensor's partner in the quantized model, and its type there. */
  quantizedSubgraph: number;
  quantizedTensor: number;
  quantizedType: string;
  /** The SNR when this layer alone is quantized: it is given the reference's inputs. */
  ownSnrDb: number;
  /** The SNR of the error that came from earlier layers. */
  inheritedSnrDb: number;
}

export interface Validation {
  version: 1;
  samples: number;
  /** The mean and the lowest over the outputs that are not silent. */
  snrDb: number;
  worstSnrDb: number;
  outputs: OutputComparison[];
  /** Top-1 accuracy, 0 to 1, on the samples that have labels. */
  accuracy?: { samples: number; reference: number; quantized: number };
  /** In run order. Empty when only the outputs were compared. */
  tensors: TensorComparison[];
}
