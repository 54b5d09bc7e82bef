import { boundsOf } from 'bitpress';
import type { DataSource } from '../../state/request';
import type { Setup } from '../../state/setup';
import { NumberField } from '../../ui/number-field';
import { TextField } from '../../ui/text-field';

/** What only tables or sounds need. A ZIP may hold either. */
export function FormatFields({ setup, source }: { setup: Setup; source: DataSource }) {
  const { columns, labelColumn, firstLabel, audioRate } = setup.dataOptions.value;
  const { value: summary } = setup.summary.value;
  const mayHold = (kind: RegExp) =>
    !summary?.inputs.some(({ image }) => image) &&
    source.files.some(({ name }) => kind.test(name) || /\.zip$/i.test(name));
  return (
    <>
      {(columns ?? labelColumn ?? mayHold(/\.[ct]sv$/i)) && (
        <>
          <TextField
            label="Columns"
            placeholder="All, or as in a,b,4-9"
            value={columns?.join(',') ?? ''}
            onChange={(text) =>
              setup.changeDataOptions({ columns: text ? text.split(',') : undefined })
            }
          />
          <TextField
            label="Label column"
            placeholder="By its heading"
            value={labelColumn ?? ''}
            onChange={(text) => setup.changeDataOptions({ labelColumn: text || undefined })}
          />
        </>
      )}
      {(audioRate !== undefined || mayHold(/\.wav$/i)) && (
        <NumberField
          label="Audio rate, Hz"
          placeholder="From metadata"
          {...boundsOf('audioRate')}
          value={audioRate}
          onChange={(rate) => setup.changeDataOptions({ audioRate: rate })}
        />
      )}
      {(summary?.labelled !== 0 || firstLabel !== undefined) && (
        <NumberField
          label="First label"
          placeholder="0"
          {...boundsOf('firstLabel')}
          value={firstLabel}
          onChange={(label) => setup.changeDataOptions({ firstLabel: label })}
        />
      )}
    </>
  );
}
