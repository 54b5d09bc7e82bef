import { useLayoutEffect, useRef } from 'preact/hooks';
import { catchFocus } from '../../lib/focus';
import { namesOfOp } from '../../lib/operators';
import { select, type Item } from '../../state/selection';
import { Button } from '../../ui/button';
import { CodeBlock } from '../../ui/code-block';
import type { Subject } from './explorer';
import { OpDetails } from './op-details';
import { TensorDetails } from './tensor-details';

export function Inspector({ item: { kind, index }, ...subject }: Subject & { item: Item }) {
  const { subgraph, model } = subject;
  const op = kind === 'op' ? subgraph.operators[index] : undefined;
  const key = `${model.label}/${subgraph.index}/${kind}/${index}`;
  const { name, shortName } = op ? namesOfOp(subgraph, op) : subgraph.tensors[index];
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => catchFocus(heading.current), [key]);
  return (
    <aside class="inspector" aria-label="Details">
      <header>
        <div aria-live="polite">
          <small>{op ? `Op ${index} · ${op.op}` : `Tensor ${index}`}</small>
          <h2 ref={heading} tabIndex={-1}>
            {shortName || 'No name'}
          </h2>
        </div>
        <Button kind="quiet" icon="close" label="Close details" onClick={() => select(undefined)} />
      </header>
      {name !== shortName && (
        <details class="full-name">
          <summary>Full name</summary>
          <CodeBlock label="Full name" code={name} />
        </details>
      )}
      {op ? (
        <OpDetails key={key} {...subject} op={op} />
      ) : (
        <TensorDetails key={key} {...subject} tensor={subgraph.tensors[index]} />
      )}
    </aside>
  );
}
