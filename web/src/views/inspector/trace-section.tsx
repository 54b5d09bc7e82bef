import { signal } from '@preact/signals';
import type { SubgraphInfo } from 'bitpress';
import { plural } from '../../lib/format';
import type { Item } from '../../state/selection';
import { Segmented } from '../../ui/segmented';
import { traceOf, type Direction } from '../graph/trace';
import { Section } from './section';

/** It stays as the selection moves, so that one item after another can be traced. */
export const tracing = signal<Direction>();

function describeTrace(subgraph: SubgraphInfo, item: Item, direction: Direction): string {
  const { ops, tensors } = traceOf(subgraph, item, direction);
  const reached = (ports: number[]) =>
    `${new Set(ports.filter((port) => tensors.has(port))).size} of ${new Set(ports).size}`;
  return direction === 'inputs'
    ? `Depends on ${plural(ops.size, 'op')}, and on ${reached(subgraph.inputs)} inputs.`
    : `Feeds ${plural(ops.size, 'op')}, and ${reached(subgraph.outputs)} outputs.`;
}

export function TraceSection({ subgraph, item }: { subgraph: SubgraphInfo; item: Item }) {
  const direction = tracing.value;
  return (
    <Section title="Trace">
      <Segmented<Direction | undefined>
        label="Trace"
        value={direction}
        choices={[
          [undefined, 'Nothing'],
          ['inputs', 'Its inputs'],
          ['readers', 'Its readers'],
        ]}
        onChange={(choice) => (tracing.value = choice)}
      />
      <p class="hint trace-summary" aria-live="polite">
        {direction && describeTrace(subgraph, item, direction)}
      </p>
    </Section>
  );
}
