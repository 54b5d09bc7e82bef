import type { TensorInfo } from 'bitpress';
import { comparisonOf } from '../../lib/quality';
import { useAsync } from '../../lib/use-async';
import { Loaded } from '../../ui/loaded';
import { activationHistogram, HISTOGRAM_SAMPLES } from './activation-histogram';
import type { Subject } from './explorer';
import { Histogram } from './histogram';
import { RangeEditor } from './range-editor';
import { Section } from './section';

export function ActivationRange({ tensor, ...subject }: Subject & { tensor: TensorInfo }) {
  const { model, subgraph } = subject;
  const { setup } = model;
  const samples = model.samples ?? (setup.samplesObstacle.value ? undefined : setup.samples.value);
  const statistics = setup.statistics.value;
  const histogram = useAsync(
    () => samples && activationHistogram(subject, tensor, samples),
    [samples],
  );
  const name = comparisonOf(model.validation, subgraph.index, tensor.index)?.name ?? tensor.name;
  return (
    <>
      {samples && (histogram.pending || histogram.value || histogram.error) && (
        <Section title={`Values on ${HISTOGRAM_SAMPLES} samples, zeros aside`}>
          <Loaded outcome={histogram}>{(data) => <Histogram data={data} />}</Loaded>
        </Section>
      )}
      {statistics && <RangeEditor setup={setup} statistics={statistics} tensor={name} />}
    </>
  );
}
