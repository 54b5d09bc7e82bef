import type { RuntimeName } from 'bitpress';
import { RUNTIME_NAMES } from '../../lib/describe';
import type { Setup } from '../../state/setup';
import { Segmented } from '../../ui/segmented';

const RUNTIMES = Object.entries(RUNTIME_NAMES) as [RuntimeName, string][];
const isNpu = (runtime: RuntimeName) => runtime.startsWith('ethos');

/** The NPUs share one choice and get a row of their own, since six choices do not fit in one. */
export function RuntimeChoice({ label, setup }: { label: string; setup: Setup }) {
  const chosen = setup.target.value.runtime ?? 'litert';
  const choose = (runtime: RuntimeName) => setup.changeTarget({ runtime });
  return (
    <>
      <Segmented<RuntimeName>
        label={label}
        value={chosen}
        choices={[
          ...RUNTIMES.filter(([runtime]) => !isNpu(runtime)),
          [isNpu(chosen) ? chosen : 'ethos-u55', 'Ethos-U'],
        ]}
        onChange={choose}
      />
      {isNpu(chosen) && (
        <Segmented
          label="NPU"
          value={chosen}
          choices={RUNTIMES.filter(([runtime]) => isNpu(runtime))}
          onChange={choose}
        />
      )}
    </>
  );
}
