import type { OperatorInfo } from 'bitpress';
import { precisionOf } from '../../lib/operators';
import { select } from '../../state/selection';
import { Badge } from '../../ui/badge';
import { Facts } from '../../ui/facts';
import { Attributes, ENCODED_OPTIONS } from './attributes';
import { ErrorFacts } from './error-facts';
import type { Subject } from './explorer';
import { inputRoles } from './input-roles';
import { ItemLinks } from './item-links';
import { LayerOverride } from './layer-override';
import { Section } from './section';
import { TraceSection } from './trace-section';

export function OpDetails({ op, ...subject }: Subject & { op: OperatorInfo }) {
  const { model, subgraph } = subject;
  const precision = precisionOf(subgraph, op);
  const layer = model.run?.report.layers.find(
    (candidate) => candidate.subgraph === subgraph.index && candidate.index === op.index,
  );
  const options = Object.entries(op.options)
    .filter(([name]) => !ENCODED_OPTIONS.includes(name))
    .map(([name, value]) => [name, String(value)]);
  return (
    <>
      <section>
        <Facts
          facts={{
            Precision: <Badge color={precision.color}>{precision.label}</Badge>,
            'Why float': layer?.reason,
            Version: op.version,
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
      <ItemLinks
        title="Inputs"
        subgraph={subgraph}
        kind="tensor"
        indices={op.inputs}
        roles={inputRoles(op)}
      />
      <ItemLinks title="Outputs" subgraph={subgraph} kind="tensor" indices={op.outputs} />
      <TraceSection subgraph={subgraph} item={{ kind: 'op', index: op.index }} />
      {options.length > 0 && (
        <Section title="Options">
          <Facts facts={Object.fromEntries(options)} />
        </Section>
      )}
      <Attributes {...subject} op={op} />
    </>
  );
}
