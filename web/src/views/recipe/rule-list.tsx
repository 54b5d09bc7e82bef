import type { Rule } from 'bitpress';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { namedMatches } from '../../lib/op-matches';
import { ruleFor } from '../../lib/rules';
import { offerUndo } from '../../state/messages';
import type { OpenModel } from '../../state/models';
import { editRules } from '../../state/recipe';
import { Button } from '../../ui/button';
import { RuleEditor } from './rule-editor';

/** A search can write a rule for each of hundreds of layers. */
const PAGE = 20;

interface Props {
  model: OpenModel;
  rules: Rule[];
  onFocus: (rule: number | undefined) => void;
}

export function RuleList({ model: { setup, inspection }, rules, onFocus }: Props) {
  const { value: matches, pending } = setup.matches.value;
  const layers = useMemo(() => namedMatches(matches?.ops ?? [], inspection.subgraphs), [matches]);
  const [shown, setShown] = useState(PAGE);
  const list = useRef<HTMLDivElement>(null);
  // The editors stay in their places, so the focus must follow a rule that moves.
  const [wanted, setWanted] = useState<{ rule: number; control: string }>();
  useLayoutEffect(() => {
    const row = wanted && list.current?.children[wanted.rule];
    row?.querySelector<HTMLElement>(wanted?.control ?? '')?.focus();
  }, [wanted]);

  function edit(edited: Rule[], rule: number, control: string) {
    editRules(setup, edited);
    setShown(Math.max(shown, rule + 1));
    setWanted({ rule, control });
  }
  const add = () =>
    edit([...rules, ruleFor({ regex: '', operation: '*' }, 'float32')], rules.length, 'input');
  const move = (from: number, to: number) =>
    edit(
      rules.with(from, rules[to]).with(to, rules[from]),
      to,
      `[title="Move ${to < from ? 'up' : 'down'}"]`,
    );
  function remove(index: number) {
    edit(rules.toSpliced(index, 1), index, 'button');
    offerUndo(`Deleted rule ${index + 1}`, () =>
      editRules(setup, (setup.rules.value ?? []).toSpliced(index, 0, rules[index])),
    );
  }
  return (
    <div class="rule-list" ref={list}>
      {rules.slice(0, shown).map((_, index) => (
        <RuleEditor
          key={index}
          rules={rules}
          index={index}
          matches={matches}
          layers={pending ? [] : layers}
          onFocus={() => onFocus(index)}
          onChange={(rule) => editRules(setup, rules.with(index, rule))}
          onMove={(to) => move(index, to)}
          onDelete={() => remove(index)}
        />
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
    </div>
  );
}
