// A recipe's rules in the terms that the page's controls use.
import type { AlgorithmKey, Granularity, OpConfig, Rule } from 'bitpress';
import schema from '../../../recipes/recipe.schema.json';
import type { Choice } from '../ui/choice';

export type Mode = 'int8' | 'int16' | 'dynamic' | 'weight-only' | 'float16' | 'float32';

export const MODES: Choice<Mode>[] = [
  ['int8', 'Static int8'],
  ['int16', 'Static int16'],
  ['dynamic', 'Dynamic'],
  ['weight-only', 'Weights only'],
  ['float16', 'Float16 weights'],
  ['float32', 'Leave in float'],
];

export const GRANULARITIES: Choice<Granularity>[] = [
  ['CHANNELWISE', 'Per channel'],
  ['TENSORWISE', 'Per tensor'],
  ...([32, 64, 128, 256] as const).map(
    (size) => [`BLOCKWISE_${size}`, `Blocks of ${size}`] as const,
  ),
];

const MIN_MAX = 'min_max_uniform_quantize';

/** Any other goes by its key. */
const ALGORITHM_LABELS: Partial<Record<AlgorithmKey, string>> = {
  [MIN_MAX]: 'Min/max',
  HADAMARD_ROTATION: 'Hadamard',
  DECOMPOSED_HADAMARD_ROTATION: 'Decomposed Hadamard',
  dequantized_weight_recovery: 'Weight recovery',
};

/** The two that are left out are modes here. */
export const ALGORITHMS = (schema.definitions.rule.properties.algorithm_key.enum as AlgorithmKey[])
  .filter((key) => key !== 'no_quantize' && key !== 'float_casting')
  .map((key): Choice<AlgorithmKey> => [key, ALGORITHM_LABELS[key] ?? key]);

export function modeOf({ algorithm_key: algorithm, op_config: config }: Rule): Mode {
  if (algorithm === 'no_quantize' || !config) return 'float32';
  if (algorithm === 'float_casting') return 'float16';
  if (config.compute_precision !== 'INTEGER') return 'weight-only';
  if (!config.activation_tensor_config) return 'dynamic';
  return config.activation_tensor_config.num_bits === 16 ? 'int16' : 'int8';
}

const FLOAT_COMPUTE = { compute_precision: 'FLOAT', explicit_dequantize: true } as const;

function computeConfig(mode: Mode): Omit<OpConfig, 'weight_tensor_config'> {
  if (mode === 'weight-only') return FLOAT_COMPUTE;
  if (mode === 'dynamic') return { compute_precision: 'INTEGER' };
  const isWide = mode === 'int16';
  return {
    activation_tensor_config: { num_bits: isWide ? 16 : 8, symmetric: isWide },
    compute_precision: 'INTEGER',
  };
}

type Scope = Pick<Rule, 'regex' | 'operation'>;

export const hasScope = (rule: Rule, { regex, operation }: Scope) =>
  rule.regex === regex && rule.operation === operation;

export function ruleFor({ regex, operation }: Scope, mode: Mode, weightBits = 8): Rule {
  if (mode === 'float32') return { regex, operation, algorithm_key: 'no_quantize' };
  if (mode === 'float16') {
    const config: OpConfig = {
      weight_tensor_config: { num_bits: 16, dtype: 'FLOAT' },
      ...FLOAT_COMPUTE,
    };
    return { regex, operation, algorithm_key: 'float_casting', op_config: config };
  }
  const weights = { num_bits: weightBits, granularity: 'CHANNELWISE' } as const;
  const config = { weight_tensor_config: weights, ...computeConfig(mode) };
  return { regex, operation, algorithm_key: MIN_MAX, op_config: config };
}

export const hasIntegerWeights = (rule: Rule) => !modeOf(rule).startsWith('float');

/** Keeps the rule's weight settings where the new mode has any. */
export function withMode(rule: Rule, mode: Mode): Rule {
  const fresh = ruleFor(rule, mode);
  if (!rule.op_config || !hasIntegerWeights(rule) || !hasIntegerWeights(fresh)) return fresh;
  const { weight_tensor_config, min_weight_elements } = rule.op_config;
  return {
    ...rule,
    op_config: { weight_tensor_config, min_weight_elements, ...computeConfig(mode) },
  };
}

/** The last rule has the last word, so one for a single op goes to the end. */
export const withOverride = (rules: Rule[], scope: Scope, rule: Rule | undefined) => [
  ...rules.filter((other) => !hasScope(other, scope)),
  ...(rule ? [rule] : []),
];
