import type { RuntimeName } from 'bitpress';
import { RUNTIME_NAMES } from '../../lib/describe';
import type { Setup } from '../../state/setup';
import { Select } from '../../ui/select';

export function RuntimeChoice({ label, setup }: { label: string; setup: Setup }) {
  return (
    <Select
      label={label}
      hideLabel
      value={setup.target.value.runtime ?? 'litert'}
      choices={Object.entries(RUNTIME_NAMES) as [RuntimeName, string][]}
      onChange={(runtime) => setup.changeTarget({ runtime })}
    />
  );
}
