import type { SubgraphInfo } from 'bitpress';
import { formatShape } from '../../lib/format';
import { constantBehind, namesOfOp } from '../../lib/operators';
import { select, type Item } from '../../state/selection';
import { Section } from './section';

const MOST_LINKS = 50;

interface Props {
  title: string;
  subgraph: SubgraphInfo;
  kind: Item['kind'];
  indices: number[];
  /** What each of them is for. */
  roles?: string[];
}

function linkTo(subgraph: SubgraphInfo, kind: Item['kind'], index: number) {
  if (kind === 'op') {
    const op = subgraph.operators[index];
    return { ...namesOfOp(subgraph, op), index, note: op.op };
  }
  const tensor = constantBehind(subgraph, subgraph.tensors[index]) ?? subgraph.tensors[index];
  const note = `${tensor.type} ${formatShape(tensor.shape)} · ${tensor.role}`;
  return { ...tensor, note };
}

export function ItemLinks({ title, subgraph, kind, indices, roles }: Props) {
  const present = indices.filter((index) => index >= 0);
  if (present.length === 0) return null;
  const presentRoles = roles?.filter((_, at) => indices[at] >= 0);
  const links = present.slice(0, MOST_LINKS).map((index) => linkTo(subgraph, kind, index));
  return (
    <Section title={title}>
      <ul class="item-links">
        {links.map(({ index, name, shortName, note }, at) => (
          <li>
            <button type="button" title={name} onClick={() => select({ kind, index })}>
              <span class="clip">{shortName || `#${index}`}</span>
              <small>
                {presentRoles && <b>{presentRoles[at]}: </b>}
                {note}
              </small>
            </button>
          </li>
        ))}
      </ul>
      {present.length > MOST_LINKS && <small>and {present.length - MOST_LINKS} more</small>}
    </Section>
  );
}
