// Recipes keep AI Edge Quantizer's spellings, so that the same file serves both.
import type { Warning } from './common.js';

export type AlgorithmKey =
  | 'no_quantize'
  | 'min_max_uniform_quantize'
  | 'float_casting'
  | 'dequantized_weight_recovery'
  | 'OCTAV'
  | 'MSE'
  | 'GPTQ'
  | 'OSCAR'
  | 'HADAMARD_ROTATION'
  | 'DECOMPOSED_HADAMARD_ROTATION';

export type Granularity = 'TENSORWISE' | 'CHANNELWISE' | `BLOCKWISE_${32 | 64 | 128 | 256}`;

export interface AlgorithmParams {
  /** For weights: the largest rotation; 0 for no bound. */
  max_hadamard_size?: number;
  /** For activations: how a range follows from the statistics. */
  range_method?: 'min_max' | 'percentile' | 'mse' | 'kl';
  /** For the percentile method, in percent. */
  percentile?: number;
  /** Widens each range by this factor, so that new data does not clip. */
  headroom?: number;
  /** For weights: 1 writes a dynamic 1x1 convolution as FULLY_CONNECTED, with a scale a pixel. */
  per_pixel?: 0 | 1;
}

export interface TensorConfig {
  num_bits: number;
  symmetric?: boolean;
  /** A bare BLOCKWISE is the old spelling, which needs `block_size`. */
  granularity?: Granularity | 'BLOCKWISE';
  block_size?: number;
  dtype?: 'INT' | 'UINT' | 'FLOAT';
  algorithm_params?: AlgorithmParams;
}

export interface OpConfig {
  weight_tensor_config: TensorConfig;
  activation_tensor_config?: TensorConfig;
  compute_precision?: 'INTEGER' | 'FLOAT';
  explicit_dequantize?: boolean;
  skip_checks?: boolean;
  min_weight_elements?: number;
}

export interface Rule {
  /** In Python's dialect, searched for in each op's scope. */
  regex: string;
  /** "*", "INPUT", "OUTPUT" or an op, such as "CONV_2D". */
  operation: string;
  algorithm_key: AlgorithmKey;
  /** Needed for every key but no_quantize. */
  op_config?: OpConfig;
}

export type Recipe = Rule[];

/** For a .litertlm file: from a section's `model_type`, or "default", to a recipe or its name. */
export type SectionRecipes = Record<string, Recipe | string>;

/** Rules are counted from 0 in fields, and from 1 in messages. */
export interface RuleProblem {
  rule: number;
  /** Such as "op_config.weight_tensor_config.num_bits"; empty for the whole rule. */
  field: string;
  message: string;
}

/** Counts of ops, the virtual INPUT and OUTPUT included. */
export interface RuleUse {
  /** By regex and operation. */
  matched: number;
  /** Of those, the ops that cannot take the rule's setting. */
  passedOver: number;
  /** Where the rule has the last word. */
  applied: number;
  /** A later rule with the same regex, which voids this one. */
  replacedBy?: number;
}

export interface MatchedOp {
  subgraph: number;
  /** In the normalized float model, as in reports. Absent for INPUT and OUTPUT. */
  op?: number;
  /** As a rule spells it. */
  operation: string;
  scope: string;
  /** A regex for this scope alone. With `operation`, it makes a rule for this one op. */
  regex: string;
  /** The rules whose regex and operation match, from the weakest claim up. */
  matchingRules: number[];
  /** The rule that applies; absent where none does, and the op stays float. */
  rule?: number;
  /** Such as "dynamic, int8 weights per channel". */
  setting: string;
  /** Why the strongest matching rule does not apply. */
  passedOver?: string;
}

export interface RuleMatches {
  /** One for each rule of the recipe. A rule with a problem matches nothing. */
  rules: RuleUse[];
  ops: MatchedOp[];
  problems: RuleProblem[];
  warnings: Warning[];
  needsCalibration: boolean;
  /** It reads histograms or moments, which `calibrate` gathers only when it is given the recipe. */
  needsMoreThanRanges: boolean;
  /** As GPTQ does. With samples and no statistics, `quantize` then fits layer by layer. */
  fitsWeights: boolean;
}

/** What an integer kernel demands of its operands' scales and zero points. */
export type ConstraintClass =
  | 'none'
  | 'same-as-input'
  | 'same-as-output'
  | 'fixed-output'
  | 'recurrent'
  | 'boundary'
  | 'shape-only';
