import { matchRules } from 'bitpress';
import type { LayerReport, MatchedOp, OperatorInfo, Rule } from 'bitpress';
import { matchAt, matchByOutputs, matchesOfOriginal } from '../../lib/op-matches';
import { hasScope, modeOf, ruleFor, withOverride, type Mode } from '../../lib/rules';
import { useAsync } from '../../lib/use-async';
import { editRules, editRulesOf } from '../../state/recipe';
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

function matchOf(matches: MatchedOp[], { model, subgraph, op, layer }: Props) {
  if (model.run) return matchAt(matches, subgraph.index, layer?.floatIndex);
  if (model.source) return matchByOutputs(matches, subgraph, op);
  return matchesOfOriginal(matches, subgraph).get(op.index);
}

export function LayerOverride(props: Props) {
  const { setup, run } = props.model;
  const isAuto = setup.recipe.value.rules === 'auto';
  // `auto` has no rules to add to, until a run has chosen some.
  const chosen = isAuto ? run?.rules : setup.rules.value;
  const recipe = Array.isArray(chosen) && setup.isOneModel ? chosen : undefined;
  const matches = useAsync(() => recipe && matchRules(setup.file, recipe), [recipe]);
  const match = matches.value && matchOf(matches.value.ops, props);
  if (!match || !recipe) return null;

  const own = recipe.findLast((rule) => hasScope(rule, match));
  const problem = matches.value?.problems.find(({ rule }) => recipe[rule] === own);
  const choose = (form: (typeof FORMS)[number] | undefined) => {
    const rules = withOverride(recipe, match, form && ruleFor(match, form[1], form[2]));
    if (isAuto && run) editRulesOf(setup, run, rules);
    else editRules(setup, rules);
  };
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
