import type { SubgraphInfo } from 'bitpress';
import type { FunctionComponent } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { catchFocus } from '../../lib/focus';
import type { OpenModel } from '../../state/models';
import { select, selection, subgraph } from '../../state/selection';
import { Inspector } from './inspector';

export interface Subject {
  model: OpenModel;
  subgraph: SubgraphInfo;
}

/** A view of the model's structure, with the selected item's details beside it. */
export function Explorer({
  model,
  of: View,
}: {
  model: OpenModel;
  of: FunctionComponent<Subject>;
}) {
  const main = useRef<HTMLDivElement>(null);
  const showsDetails = selection.value !== undefined;
  useLayoutEffect(() => {
    if (showsDetails)
      return () => queueMicrotask(() => catchFocus(main.current?.querySelector('[tabindex="0"]')));
  }, [showsDetails]);
  if (!subgraph.value) return null;
  const subject = { model, subgraph: subgraph.value };
  return (
    <div class="explorer" onKeyDown={({ key }) => key === 'Escape' && select(undefined)}>
      <div class="explorer-main" ref={main}>
        <View {...subject} />
      </div>
      {selection.value && <Inspector {...subject} item={selection.value} />}
    </div>
  );
}
