import { nameOfOp } from '../../lib/operators';
import { select, type Item } from '../../state/selection';
import { Button } from '../../ui/button';
import type { Subject } from './explorer';
import { OpDetails } from './op-details';
import { TensorDetails } from './tensor-details';

export function Inspector({ item: { kind, index }, ...subject }: Subject & { item: Item }) {
  const { subgraph, model } = subject;
  const op = kind === 'op' ? subgraph.operators[index] : undefined;
  const key = `${model.label}/${subgraph.index}/${kind}/${index}`;
  return (
    <aside class="inspector" aria-label="Details">
      <header>
        <div aria-live="polite">
          <small>{op ? `Op ${index} · ${op.op}` : `Tensor ${index}`}</small>
          <h2>{(op ? nameOfOp(subgraph, op) : subgraph.tensors[index].name) || 'No name'}</h2>
        </div>
        <Button kind="quiet" icon="close" label="Close details" onClick={() => select(undefined)} />
      </header>
      {op ? (
        <OpDetails key={key} {...subject} op={op} />
      ) : (
        <TensorDetails key={key} {...subject} tensor={subgraph.tensors[index]} />
      )}
    </aside>
  );
}
