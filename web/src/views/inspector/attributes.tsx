import type { OperatorInfo } from 'bitpress';
import { formatBytes } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import { Facts } from '../../ui/facts';
import { Loaded } from '../../ui/loaded';
import { readCustomOptions } from './custom-options';
import type { Subject } from './explorer';
import { Section } from './section';

const MOST_SHOWN_BYTES = 64;

/** The options of a composite that `Attributes` shows in their place. */
export const ENCODED_OPTIONS = ['composite_attributes', 'composite_attributes_format'];

function RawBytes({ bytes }: { bytes: Uint8Array }) {
  const shown = [...bytes.subarray(0, MOST_SHOWN_BYTES)];
  return (
    <>
      <p class="hint">{formatBytes(bytes.length)} in a form of the op's own, not a FlexBuffer.</p>
      <code>
        {shown.map((byte) => byte.toString(16).padStart(2, '0')).join(' ')}
        {bytes.length > shown.length && ' …'}
      </code>
    </>
  );
}

/** What a composite or a custom op keeps in a FlexBuffer. */
export function Attributes({ op, ...subject }: Subject & { op: OperatorInfo }) {
  const composite = op.options.composite_attributes;
  const inline = Array.isArray(composite) && composite.length > 0 ? composite : undefined;
  const hasAny = Boolean(inline ?? op.customOptionsBytes);
  const outcome = useAsync(async () => {
    if (!hasAny) return undefined;
    const bytes = inline ? Uint8Array.from(inline, Number) : await readCustomOptions(subject, op);
    const { decodeAttributes } = await import('./flexbuffer');
    return { bytes, entries: decodeAttributes(bytes) };
  }, [op]);
  if (!hasAny || outcome.value?.entries?.length === 0) return null;
  return (
    <Section title="Attributes">
      <Loaded outcome={outcome}>
        {({ bytes, entries }) =>
          entries ? <Facts facts={Object.fromEntries(entries)} /> : <RawBytes bytes={bytes} />
        }
      </Loaded>
    </Section>
  );
}
