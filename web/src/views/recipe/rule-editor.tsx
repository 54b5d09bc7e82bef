import type { Rule, RuleMatches, RuleUse } from 'bitpress';
import { plural } from '../../lib/format';
import type { NamedMatch } from '../../lib/op-matches';
import { hasIntegerWeights, modeOf, MODES, withMode } from '../../lib/rules';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';
import { Select } from '../../ui/select';
import { TextField } from '../../ui/text-field';
import { ConfigFields } from './config-fields';
import { NameOffer } from './name-offer';

interface Props {
  rules: Rule[];
  index: number;
  matches: RuleMatches | undefined;
  layers: NamedMatch[];
  onFocus: () => void;
  onChange: (rule: Rule) => void;
  onMove: (to: number) => void;
  onDelete: () => void;
}

function describeUse({ matched, applied, replacedBy }: RuleUse): string {
  if (replacedBy !== undefined)
    return `Replaced by rule ${replacedBy + 1}, which has the same regex`;
  return matched === 0 ? 'Matches nothing' : `Matches ${plural(matched, 'op')}, decides ${applied}`;
}

export function RuleEditor(props: Props) {
  const { rules, index, matches, onFocus, onChange: change, onMove: move } = props;
  const rule = rules[index];
  const { rules: uses = [], ops = [], problems = [] } = matches ?? {};
  const operations = new Set([rule.operation, ...ops.map(({ operation }) => operation).sort()]);
  operations.delete('*');
  const name = `Rule ${index + 1}`;
  return (
    <fieldset class="rule" aria-label={name} onFocusIn={onFocus}>
      <header>
        <h3>{name}</h3>
        <output class="hint clip">{uses[index] && describeUse(uses[index])}</output>
        <Button
          kind="quiet"
          size="small"
          icon="up"
          label="Move up"
          disabled={index === 0}
          onClick={() => move(index - 1)}
        />
        <Button
          kind="quiet"
          size="small"
          icon="down"
          label="Move down"
          disabled={index === rules.length - 1}
          onClick={() => move(index + 1)}
        />
        <Button kind="quiet" size="small" icon="close" label="Delete" onClick={props.onDelete} />
      </header>
      <div class="fields">
        <TextField
          label="Names that match (regex)"
          placeholder="Every op"
          value={rule.regex}
          onChange={(regex) => change({ ...rule, regex })}
        />
        <Select
          label="Op"
          value={rule.operation}
          choices={[
            ['*', 'Any'],
            ...[...operations].map((operation) => [operation, operation] as const),
          ]}
          onChange={(operation) => change({ ...rule, operation })}
        />
        <Select
          label="Mode"
          value={modeOf(rule)}
          choices={MODES}
          onChange={(mode) => change(withMode(rule, mode))}
        />
        {rule.op_config && hasIntegerWeights(rule) && (
          <ConfigFields rule={rule} config={rule.op_config} onChange={change} />
        )}
      </div>
      <NameOffer rule={rule} index={index} layers={props.layers} onChange={change} />
      {problems
        .filter((problem) => problem.rule === index)
        .map(({ message }) => (
          <Notice tone="error">{message}</Notice>
        ))}
    </fieldset>
  );
}
