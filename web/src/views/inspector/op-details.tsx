import type { OperatorInfo } from 'bitpress';
import { formatBytes } from '../../lib/format';
import { precisionOf } from '../../lib/operators';
import { select } from '../../state/selection';
import { Badge } from '../../ui/badge';
import { Facts } from '../../ui/facts';
import { ErrorFacts } from './error-facts';
import type { Subject } from './explorer';
import { ItemLinks } from './item-links';
import { LayerOverride } from './layer-override';
import { Section } from './section';

export function OpDetails({ op, ...subject }: Subject & { op: OperatorInfo }) {
  const { model, subgraph } = subject;
  const precision = precisionOf(subgraph, op);
  const layer = model.run?.report.layers.find(
    (candidate) => candidate.subgraph === subgraph.index && candidate.index === op.index,
  );
  const options = Object.entries(op.options).map(([name, value]) => [name, String(value)]);
  return (
    <>
      <section>
        <Facts
          facts={{
            Precision: <Badge color={precision.color}>{precision.label}</Badge>,
            'Why float': layer?.reason,
            Version: op.version,
            'Custom options': op.customOptionsBytes
              ? formatBytes(op.customOptionsBytes)
              : undefined,
            Calls: op.calls?.map((called) => (
              <div>
                <button type="button" class="link" onClick={() => select(undefined, called)}>
                  Subgraph {called}
                </button>
              </div>
            )),
          }}
        />
        <LayerOverride {...subject} op={op} layer={layer} />
      </section>
      <ErrorFacts {...subject} tensor={op.outputs[0]} />
      <ItemLinks title="Inputs" subgraph={subgraph} kind="tensor" indices={op.inputs} />
      <ItemLinks title="Outputs" subgraph={subgraph} kind="tensor" indices={op.outputs} />
      {options.length > 0 && (
        <Section title="Options">
          <Facts facts={Object.fromEntries(options)} />
        </Section>
      )}
    </>
  );
}
