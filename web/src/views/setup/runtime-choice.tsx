import type { RuntimeName } from 'bitpress';
import { RUNTIME_NAMES } from '../../lib/describe';
import type { Setup } from '../../state/setup';
import { Segmented } from '../../ui/segmented';

export function RuntimeChoice({ label, setup }: { label: string; setup: Setup }) {
  return (
    <Segmented
      label={label}
      value={setup.target.value.runtime ?? 'litert'}
      choices={Object.entries(RUNTIME_NAMES) as [RuntimeName, string][]}
      onChange={(runtime) => setup.changeTarget({ runtime })}
    />
  );
}
