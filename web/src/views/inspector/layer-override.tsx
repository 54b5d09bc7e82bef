import { matchRules } from 'bitpress';
import type { LayerReport, OperatorInfo, Rule } from 'bitpress';
import { namesOfOp } from '../../lib/operators';
import { hasScope, modeOf, ruleFor, withOverride, type Mode } from '../../lib/rules';
import { useAsync } from '../../lib/use-async';
import { editRules } from '../../state/recipe';
import { Notice } from '../../ui/notice';
import { Select } from '../../ui/select';
import type { Subject } from './explorer';

const FORMS: [label: string, mode: Mode, weightBits?: number][] = [
  ['Leave in float', 'float32'],
  ['Float16 weights', 'float16', 16],
  ['Static int16', 'int16', 8],
  ['Static int8', 'int8', 8],
  ['Static int8, int4 weights', 'int8', 4],
  ['Dynamic, int8 weights', 'dynamic', 8],
  ['Dynamic, int4 weights', 'dynamic', 4],
  ['Int8 weights only', 'weight-only', 8],
];

const formOf = (rule: Rule) =>
  FORMS.find(
    ([, mode, bits]) =>
      mode === modeOf(rule) && (!bits || bits === rule.op_config?.weight_tensor_config.num_bits),
  );

interface Props extends Subject {
  op: OperatorInfo;
  layer: LayerReport | undefined;
}

export function LayerOverride({ model: { setup, run }, subgraph, op, layer }: Props) {
  // `auto` has no rules to add to, until a run has chosen some.
  const chosen = setup.recipe.value.rules === 'auto' ? run?.rules : setup.rules.value;
  const recipe = Array.isArray(chosen) && setup.isOneModel ? chosen : undefined;
  const matches = useAsync(() => recipe && matchRules(setup.file, recipe), [recipe]);
  const scope = layer?.scope ?? `${namesOfOp(subgraph, op).name};`;
  const match = matches.value?.ops.find(
    (candidate) =>
      candidate.op !== undefined &&
      candidate.subgraph === subgraph.index &&
      candidate.scope.startsWith(scope),
  );
  if (!match || !recipe) return null;

  const own = recipe.findLast((rule) => hasScope(rule, match));
  const problem = matches.value?.problems.find(({ rule }) => recipe[rule] === own);
  const choose = (form: (typeof FORMS)[number] | undefined) =>
    editRules(setup, withOverride(recipe, match, form && ruleFor(match, form[1], form[2])));
  return (
    <>
      <Select
        label="In the next run"
        value={own && formOf(own)}
        choices={[
          [undefined, 'As the recipe says'],
          ...FORMS.map((form) => [form, form[0]] as const),
        ]}
        onChange={choose}
      />
      {problem ? (
        <Notice tone="error">{problem.message}</Notice>
      ) : (
        <small title={match.passedOver}>It gets: {match.setting}.</small>
      )}
    </>
  );
}
