import type { DataSummary } from 'bitpress';
import { plural } from '../../lib/format';
import { inPageWords, messageOf } from '../../lib/wording';
import { removeSampleFiles, setData, sourceOf } from '../../state/data';
import type { DataSource } from '../../state/request';
import type { Setup } from '../../state/setup';
import { FileChip } from '../../ui/file-chip';
import { Notice } from '../../ui/notice';

const noteOf = ({ samples, labelled, inputs }: DataSummary) =>
  inputs[0]?.signature === 'window'
    ? `${plural(samples, 'window')} of up to ${inputs[0].shape[1]} tokens`
    : `${plural(samples, 'sample')}${labelled > 0 ? ', labelled' : ''}`;

/** The samples as one entry, and beside it each file that cannot be used. */
export function SampleFiles({ setup, source }: { setup: Setup; source: DataSource }) {
  const { value: summary, error: misfit } = setup.summary.value;
  const { faults = [], rest } = (!setup.faults.value.pending && setup.faults.value.value) || {};
  if (!rest) {
    const error = misfit ?? faults[0]?.error;
    const skipped = summary?.warnings.find(({ code }) => code === 'files-passed-over');
    return (
      <>
        {!source.byModel && (
          <FileChip
            icon={error ? 'alert' : 'data'}
            name={source.name}
            note={error ? 'Not usable' : summary ? noteOf(summary) : 'Reading…'}
            onRemove={() => setData(setup, undefined)}
          />
        )}
        {error && <Notice tone="error">{messageOf(error)}</Notice>}
        {skipped && !error && <Notice tone="warning">{inPageWords(skipped.message)}</Notice>}
      </>
    );
  }
  return (
    <>
      <FileChip
        icon="data"
        name={sourceOf(rest.files).name}
        note={plural(rest.samples, 'usable sample')}
        onRemove={() => removeSampleFiles(setup, rest.files)}
      />
      {faults.map(
        ({ file, error }) =>
          file && (
            <>
              <FileChip
                icon="alert"
                name={file.name}
                note="Not usable"
                onRemove={() => removeSampleFiles(setup, [file])}
              />
              <Notice tone="error">{messageOf(error)}</Notice>
            </>
          ),
      )}
    </>
  );
}
