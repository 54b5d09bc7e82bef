// Terse recipe rules.
import type { AlgorithmKey, OpConfig, Rule, TensorConfig } from 'bitpress';

type Weights = Partial<TensorConfig>;

const weights = (bits: number, more: Weights): TensorConfig => ({
  num_bits: bits,
  granularity: 'CHANNELWISE',
  ...more,
});

export const dynamic = (bits: number, more: Weights = {}): OpConfig => ({
  weight_tensor_config: weights(bits, more),
  compute_precision: 'INTEGER',
});

export const weightOnly = (bits: number, more: Weights = {}): OpConfig => ({
  weight_tensor_config: weights(bits, more),
  compute_precision: 'FLOAT',
  explicit_dequantize: true,
});

export const staticRange = (
  bits: number,
  activationBits: number,
  more: Weights = {},
): OpConfig => ({
  ...dynamic(bits, more),
  activation_tensor_config: { num_bits: activationBits, symmetric: activationBits === 16 },
});

/** Without a config, the rule leaves its ops in float. */
export function rule(
  config?: OpConfig,
  { regex = '.*', operation = '*', algorithm = 'min_max_uniform_quantize' as AlgorithmKey } = {},
): Rule {
  if (!config) return { regex, operation, algorithm_key: 'no_quantize' };
  return { regex, operation, algorithm_key: algorithm, op_config: config };
}
