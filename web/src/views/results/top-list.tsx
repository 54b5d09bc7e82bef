import { formatNumber } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import type { Values } from '../../lib/pictures';

export const classNameOf = (index: number, count: number, names?: string[]) =>
  (names?.length === count && names[index]) || `Class ${index}`;

const formatScore = (score: number) =>
  Math.abs(score) < 10 ? score.toFixed(3) : formatNumber(score);

interface Props {
  scores: Values;
  names?: string[];
  count: number;
}

/** The classes with the highest scores, the answer first. */
export function TopList({ scores, names, count }: Props) {
  const best = upTo(scores.length)
    .sort((a, b) => scores[b] - scores[a])
    .slice(0, count);
  return (
    <ol class="top-list">
      {best.map((index, rank) => {
        const name = classNameOf(index, scores.length, names);
        const Name = rank === 0 ? 'strong' : 'span';
        return (
          <li>
            <Name class="clip" title={name}>
              {name}
            </Name>{' '}
            <small>{formatScore(scores[index])}</small>
          </li>
        );
      })}
    </ol>
  );
}
