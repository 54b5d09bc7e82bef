import type { NestedNumber, Statistics, ValueRange } from 'bitpress';
import { useState } from 'preact/hooks';
import { formatNumber } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import type { StatisticsFile } from '../../state/request';
import type { Setup } from '../../state/setup';
import { pinRange } from '../../state/statistics';
import { Button } from '../../ui/button';
import { NumberField } from '../../ui/number-field';
import { Section } from './section';

const parsed = new WeakMap<Blob, Promise<Statistics>>();

const unnested = (value: NestedNumber): number =>
  Array.isArray(value) ? unnested(value[0]) : Number(formatNumber(value, 6));

async function rangeOf(file: Blob, tensor: string): Promise<ValueRange | undefined> {
  const statistics: Promise<Statistics> = parsed.get(file) ?? new Response(file).json();
  parsed.set(file, statistics);
  const tensors = (await statistics).model_qsvs;
  if (!Object.hasOwn(tensors, tensor)) return undefined;
  return { min: unnested(tensors[tensor].min), max: unnested(tensors[tensor].max) };
}

interface Props {
  setup: Setup;
  statistics: StatisticsFile;
  tensor: string;
}

export function RangeEditor({ setup, statistics, tensor }: Props) {
  const { value: held } = useAsync(() => rangeOf(statistics.file, tensor), [statistics]);
  const [typed, setTyped] = useState<Partial<ValueRange>>({});
  if (!held) return null;
  const range = { min: typed.min ?? held.min, max: typed.max ?? held.max };
  return (
    <Section title="Calibrated range">
      <div class="slice-index">
        <NumberField
          label="Lowest"
          step="any"
          value={range.min}
          onChange={(min) => setTyped({ ...typed, min })}
        />
        <NumberField
          label="Highest"
          step="any"
          value={range.max}
          onChange={(max) => setTyped({ ...typed, max })}
        />
        <Button
          disabled={range.min === held.min && range.max === held.max}
          onClick={() => pinRange(setup, statistics, tensor, range)}
        >
          Set range
        </Button>
      </div>
    </Section>
  );
}
