import type { SubgraphInfo } from 'bitpress';
import type { FunctionComponent } from 'preact';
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
  if (!subgraph.value) return null;
  const subject = { model, subgraph: subgraph.value };
  return (
    <div class="explorer" onKeyDown={({ key }) => key === 'Escape' && select(undefined)}>
      <div class="explorer-main">
        <View {...subject} />
      </div>
      {selection.value && <Inspector {...subject} item={selection.value} />}
    </div>
  );
}
