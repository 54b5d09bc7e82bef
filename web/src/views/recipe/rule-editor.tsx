import type { Rule, RuleUse } from 'bitpress';
import { plural } from '../../lib/format';
import { hasIntegerWeights, modeOf, MODES, withMode } from '../../lib/rules';
import { editRules, matches } from '../../state/recipe';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';
import { Select } from '../../ui/select';
import { TextField } from '../../ui/text-field';
import { ConfigFields } from './config-fields';

interface Props {
  rules: Rule[];
  index: number;
  onFocus: () => void;
}

function describeUse({ matched, applied, replacedBy }: RuleUse): string {
  if (replacedBy !== undefined)
    return `Replaced by rule ${replacedBy + 1}, which has the same regex`;
  return matched === 0 ? 'Matches nothing' : `Matches ${plural(matched, 'op')}, decides ${applied}`;
}

export function RuleEditor({ rules, index, onFocus }: Props) {
  const rule = rules[index];
  const { rules: uses = [], ops = [], problems = [] } = matches.value.value ?? {};
  const operations = new Set([rule.operation, ...ops.map(({ operation }) => operation).sort()]);
  operations.delete('*');
  const change = (changed: Rule) => editRules(rules.with(index, changed));
  const move = (to: number) => editRules(rules.with(index, rules[to]).with(to, rule));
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
        <Button
          kind="quiet"
          size="small"
          icon="close"
          label="Delete"
          onClick={() => editRules(rules.toSpliced(index, 1))}
        />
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
      {problems
        .filter((problem) => problem.rule === index)
        .map(({ message }) => (
          <Notice tone="error">{message}</Notice>
        ))}
    </fieldset>
  );
}
