import type { AlgorithmParams, OpConfig, Rule, TensorConfig } from 'bitpress';
import { ALGORITHMS, GRANULARITIES, modeOf } from '../../lib/rules';
import type { Choice } from '../../ui/choice';
import { Select } from '../../ui/select';

const WEIGHT_BITS = [8, 4, 2].map((bits) => [bits, `${bits} bits`] as const);

const RANGE_METHODS: Choice<AlgorithmParams['range_method']>[] = [
  ['min_max', 'Min/max'],
  ['percentile', 'Percentile'],
  ['mse', 'Least MSE'],
  ['kl', 'Least KL'],
];

const SYMMETRIES: Choice<boolean>[] = [
  [true, 'Always zero'],
  [false, 'Fitted'],
];

interface Props {
  rule: Rule;
  config: OpConfig;
  onChange: (rule: Rule) => void;
}

export function ConfigFields({ rule, config, onChange }: Props) {
  const { weight_tensor_config: weights, activation_tensor_config: activations } = config;
  const configure = (part: Partial<OpConfig>) =>
    onChange({ ...rule, op_config: { ...config, ...part } });
  const weigh = (part: Partial<TensorConfig>) =>
    configure({ weight_tensor_config: { ...weights, ...part } });
  return (
    <>
      <Select
        label="Weights"
        value={weights.num_bits}
        choices={WEIGHT_BITS}
        onChange={(bits) => weigh({ num_bits: bits })}
      />
      <Select
        label="Scales"
        value={weights.granularity ?? 'TENSORWISE'}
        choices={GRANULARITIES}
        onChange={(granularity) => weigh({ granularity, block_size: undefined })}
      />
      <Select
        label="Algorithm"
        value={rule.algorithm_key}
        choices={ALGORITHMS}
        onChange={(key) => onChange({ ...rule, algorithm_key: key })}
      />
      {(modeOf(rule) === 'weight-only' || weights.symmetric === false) && (
        <Select
          label="Zero point"
          value={weights.symmetric ?? true}
          choices={SYMMETRIES}
          onChange={(symmetric) => weigh({ symmetric })}
        />
      )}
      {activations && (
        <Select
          label="Activation ranges"
          value={activations.algorithm_params?.range_method ?? 'min_max'}
          choices={RANGE_METHODS}
          onChange={(method) =>
            configure({
              activation_tensor_config: {
                ...activations,
                algorithm_params: { range_method: method },
              },
            })
          }
        />
      )}
    </>
  );
}
