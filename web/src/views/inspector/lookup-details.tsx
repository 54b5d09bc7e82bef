import { readLookupTables, type CompressedTensor } from 'bitpress';
import { FORM_NAMES } from '../../lib/describe';
import { formatBytes, plural } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { Facts } from '../../ui/facts';
import { Loaded } from '../../ui/loaded';
import { Section } from './section';
import { ValueBrowser } from './value-browser';

async function readTables(model: OpenModel, compressed: CompressedTensor) {
  const read = await readLookupTables(model.file, compressed);
  const stored = read.values.data as ArrayLike<number | bigint>;
  return { ...read, heat: Float32Array.from(stored, Number) };
}

export function LookupDetails(props: { model: OpenModel; compressed: CompressedTensor }) {
  const { model, compressed } = props;
  const { tables, tableLength, axis } = compressed;
  const outcome = useAsync(() => readTables(model, compressed), []);
  return (
    <>
      <Section title="Compression">
        <Facts
          facts={{
            Form: FORM_NAMES[compressed.form],
            'Index width': plural(compressed.indexBits, 'bit'),
            Tables: `${tables} of ${plural(tableLength, 'value')}${axis === undefined ? '' : `, on axis ${axis}`}`,
            'Value buffer': compressed.valueBuffer,
            Stored: `${formatBytes(compressed.bytes)}, from ${formatBytes(compressed.originalBytes)}`,
          }}
        />
      </Section>
      <Loaded outcome={outcome}>
        {({ tables, indices, values, heat }) => (
          <>
            <Section title="Look-up tables">
              <ValueBrowser
                values={{ ...tables, start: 0, stored: tables.data }}
                legend="One row for each channel's table."
              />
            </Section>
            <Section title="Indices">
              <ValueBrowser
                values={{ ...indices, start: 0, stored: indices.data, beside: values.data }}
                heat={heat}
                legend="Indices, with the values that they stand for beneath."
              />
            </Section>
          </>
        )}
      </Loaded>
    </>
  );
}
