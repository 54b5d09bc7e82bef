import type { Rule } from 'bitpress';
import { useState } from 'preact/hooks';
import { ruleFor } from '../../lib/rules';
import { editRules } from '../../state/recipe';
import { Button } from '../../ui/button';
import { RuleEditor } from './rule-editor';

/** A search can write a rule for each of hundreds of layers. */
const PAGE = 20;

interface Props {
  rules: Rule[];
  onFocus: (rule: number | undefined) => void;
}

export function RuleList({ rules, onFocus }: Props) {
  const [shown, setShown] = useState(PAGE);
  function add() {
    editRules([...rules, ruleFor({ regex: '', operation: '*' }, 'float32')]);
    setShown(Math.max(shown, rules.length + 1));
    onFocus(rules.length);
  }
  return (
    <>
      {rules.slice(0, shown).map((_, index) => (
        <RuleEditor key={index} rules={rules} index={index} onFocus={() => onFocus(index)} />
      ))}
      <div class="row">
        <Button icon="plus" onClick={add}>
          Add a rule
        </Button>
        {rules.length > shown && (
          <Button kind="quiet" onClick={() => setShown(Infinity)}>
            Show all {rules.length} rules
          </Button>
        )}
      </div>
    </>
  );
}
