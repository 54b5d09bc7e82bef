import { boundsOf } from 'bitpress';
import type { TargetProfile } from 'bitpress';
import type { Setup } from '../../state/setup';
import { NumberField } from '../../ui/number-field';
import { Switch } from '../../ui/switch';
import { TextField } from '../../ui/text-field';

export function TargetOptions({ setup }: { setup: Setup }) {
  const profile = setup.target.value;
  const change = (part: TargetProfile) => setup.changeTarget(part);
  return (
    <details>
      <summary>Constraints of the device</summary>
      <div class="columns loose">
        <Switch
          label="Integer only"
          hint="No op may compute in float, as accelerators demand."
          checked={profile.integerOnly ?? false}
          onChange={(on) => change({ integerOnly: on || undefined })}
        />
        <Switch
          label="Per-tensor FULLY_CONNECTED"
          hint="For kernels that read one scale for each weight."
          checked={profile.perTensorFullyConnected ?? false}
          onChange={(on) => change({ perTensorFullyConnected: on || undefined })}
        />
        <NumberField
          label="Fixed batch size"
          placeholder="Any"
          {...boundsOf('batchSize')}
          value={profile.batchSize}
          onChange={(batchSize) => change({ batchSize })}
        />
        <TextField
          label="Oldest runtime version"
          placeholder="Any, or such as 2.3.0"
          value={profile.oldestRuntimeVersion ?? ''}
          onChange={(text) => change({ oldestRuntimeVersion: text || undefined })}
        />
      </div>
    </details>
  );
}
