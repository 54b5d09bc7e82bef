import type { Rule } from 'bitpress';
import { plural } from '../../lib/format';
import type { NamedMatch } from '../../lib/op-matches';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';

interface Props {
  rule: Rule;
  index: number;
  layers: NamedMatch[];
  onChange: (rule: Rule) => void;
}

/** The page shows short names, but a regex is searched in full ones, where punctuation is syntax. */
export function NameOffer({ rule, index, layers, onChange }: Props) {
  const typed = rule.regex.trim().replace(/;$/, '');
  if (!typed) return null;
  const matched = layers.filter(({ match }) => match.matchingRules.includes(index));
  const fitting = layers.filter(({ match }) => ['*', match.operation].includes(rule.operation));
  const exact = fitting.filter(({ shortName }) => shortName === typed);
  const partial = matched.length > 0 ? [] : fitting.filter((own) => own.shortName.includes(typed));
  const meant = exact.length > 0 ? exact : partial;
  const isMet = matched.length === meant.length && meant.every((own) => matched.includes(own));
  if (meant.length === 0 || isMet) return null;
  const regex = meant.map(({ match }) => match.regex).join('|');
  return (
    <Notice tone="info">
      {exact.length > 0
        ? 'This is the name of a layer, but as a regex it does not match that layer alone.'
        : `This is part of the short name of ${plural(meant.length, 'layer')}, but a regex is searched in full names.`}
      <Button size="small" onClick={() => onChange({ ...rule, regex })}>
        {meant.length === 1 ? 'Match that layer' : `Match those ${meant.length} layers`}
      </Button>
    </Notice>
  );
}
