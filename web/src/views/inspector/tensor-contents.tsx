import type { TensorInfo } from 'bitpress';
import { useState } from 'preact/hooks';
import { formatCount, formatNumber, formatPercent } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import { Facts } from '../../ui/facts';
import { Loaded } from '../../ui/loaded';
import { ChannelChart } from './channel-chart';
import type { Subject } from './explorer';
import { ExportButtons } from './export-buttons';
import { readTensor } from './read-tensor';
import { ScaleList } from './scale-list';
import { Section } from './section';
import { ValueBrowser } from './value-browser';
import { WeightHistogram } from './weight-histogram';

export function TensorContents({ tensor, ...subject }: Subject & { tensor: TensorInfo }) {
  const [start, setStart] = useState(0);
  const outcome = useAsync(() => readTensor(subject, tensor.index, { start }), [start]);
  return (
    <Loaded outcome={outcome}>
      {(detail) => (
        <>
          {detail.notDecodable && tensor.role === 'constant' && (
            <Section title="Not decodable">
              <p class="hint">{detail.notDecodable}</p>
            </Section>
          )}
          {detail.statistics && (
            <Section title="Distribution">
              <WeightHistogram {...subject} detail={detail} />
              <Facts
                facts={{
                  Elements: formatCount(detail.elements),
                  Range: [detail.statistics.min, detail.statistics.max]
                    .map((end) => formatNumber(end))
                    .join(' to '),
                  Mean: formatNumber(detail.statistics.mean),
                  'Std. deviation': formatNumber(detail.statistics.standardDeviation),
                  Zeros: formatPercent(detail.statistics.zeros / detail.elements),
                  'Not finite': detail.statistics.nonFinite || undefined,
                }}
              />
            </Section>
          )}
          {detail.channels && <ChannelChart channels={detail.channels} />}
          {detail.stored && detail.elements > 0 && (
            <Section title="Values">
              <ValueBrowser
                values={{
                  ...detail,
                  stored: detail.stored,
                  beside: detail.quantization && detail.real,
                }}
                heat={detail.real}
                legend={detail.quantization && 'Stored codes, with the real values beneath.'}
                onNeed={setStart}
              />
              <ExportButtons {...subject} detail={detail} />
            </Section>
          )}
          {detail.scales.length > 0 && <ScaleList detail={detail} />}
        </>
      )}
    </Loaded>
  );
}
