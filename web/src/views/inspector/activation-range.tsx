import type { TensorInfo } from 'bitpress';
import { comparisonOf } from '../../lib/quality';
import { useAsync } from '../../lib/use-async';
import { rootOf } from '../../state/models';
import { request } from '../../state/request';
import { statistics } from '../../state/statistics';
import { Loaded } from '../../ui/loaded';
import { activationHistogram, HISTOGRAM_SAMPLES } from './activation-histogram';
import type { Subject } from './explorer';
import { Histogram } from './histogram';
import { RangeEditor } from './range-editor';
import { Section } from './section';

export function ActivationRange({ tensor, ...subject }: Subject & { tensor: TensorInfo }) {
  const { model, subgraph } = subject;
  const histogram = useAsync(() => activationHistogram(subject, tensor), [request.value.data]);
  const name = comparisonOf(model.validation, subgraph.index, tensor.index)?.name ?? tensor.name;
  return (
    <>
      {request.value.data && (histogram.pending || histogram.value || histogram.error) && (
        <Section title={`Values on ${HISTOGRAM_SAMPLES} samples, zeros aside`}>
          <Loaded outcome={histogram}>{(data) => <Histogram data={data} />}</Loaded>
        </Section>
      )}
      {statistics.value && (
        <RangeEditor model={rootOf(model)} statistics={statistics.value} tensor={name} />
      )}
    </>
  );
}
