import type { TensorInfo } from 'bitpress';
import { describeQuantization } from '../../lib/describe';
import { formatBytes, formatShape } from '../../lib/format';
import { readersOf } from '../../lib/operators';
import { Facts } from '../../ui/facts';
import { TypeBadge } from '../../ui/type-badge';
import { ActivationRange } from './activation-range';
import { ErrorFacts } from './error-facts';
import type { Subject } from './explorer';
import { ItemLinks } from './item-links';
import { LookupDetails } from './lookup-details';
import { TensorContents } from './tensor-contents';
import { TraceSection } from './trace-section';

export function TensorDetails({ tensor, ...subject }: Subject & { tensor: TensorInfo }) {
  const { model, subgraph } = subject;
  const { role, quantization, producer } = tensor;
  const compressed = model.compressed.find(
    (entry) =>
      entry.subgraph === subgraph.index &&
      (entry.tensor === tensor.index || entry.indicesTensor === tensor.index),
  );
  const traits = [role, tensor.sparse && 'sparse', tensor.external && 'in another file'];
  const isComputed = role !== 'constant' && !compressed;
  return (
    <>
      <section>
        <Facts
          facts={{
            Type: <TypeBadge type={tensor.type} />,
            Shape: formatShape(tensor.shapeSignature ?? tensor.shape),
            Role: traits.filter(Boolean).join(', '),
            Size: formatBytes(tensor.bytes),
            Buffer: role === 'constant' ? tensor.buffer : undefined,
            Quantization: quantization && describeQuantization(quantization),
          }}
        />
      </section>
      <ErrorFacts {...subject} tensor={tensor.index} />
      {isComputed && <ActivationRange {...subject} tensor={tensor} />}
      {compressed ? (
        <LookupDetails model={model} compressed={compressed} />
      ) : (
        <TensorContents {...subject} tensor={tensor} />
      )}
      <ItemLinks title="Made by" subgraph={subgraph} kind="op" indices={[producer ?? -1]} />
      <ItemLinks
        title="Read by"
        subgraph={subgraph}
        kind="op"
        indices={readersOf(subgraph, tensor)}
      />
      <TraceSection subgraph={subgraph} item={{ kind: 'tensor', index: tensor.index }} />
    </>
  );
}
