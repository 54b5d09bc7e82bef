import type { RuntimeName } from 'bitpress';
import { RUNTIME_NAMES } from '../../lib/describe';
import { deviceOf, DEVICES, FLOAT_DEVICES, isMicrocontroller } from '../../lib/devices';
import type { Setup } from '../../state/setup';
import type { Choice } from '../../ui/choice';
import { Segmented } from '../../ui/segmented';
import { Select } from '../../ui/select';

const ACCELERATORS = (Object.keys(RUNTIME_NAMES) as RuntimeName[])
  .filter((runtime) => isMicrocontroller(runtime))
  .map((runtime): Choice<RuntimeName> => [
    runtime,
    runtime === 'micro' ? 'No NPU' : `With an ${RUNTIME_NAMES[runtime]}`,
  ]);

export function DeviceChoice({ label, setup }: { label: string; setup: Setup }) {
  const devices = setup.isOneModel && !setup.isLanguageModel ? DEVICES : FLOAT_DEVICES;
  const { runtime = 'litert' } = setup.target.value;
  return (
    <>
      <Segmented
        label={label}
        value={deviceOf(setup.target.value)}
        choices={devices.map((device) => [device, device.name])}
        onChange={({ target }) => setup.changeTarget(target)}
      />
      {isMicrocontroller(runtime) && (
        <Select
          label="The microcontroller's NPU"
          hideLabel
          value={runtime}
          choices={ACCELERATORS}
          onChange={(choice) => setup.changeTarget({ runtime: choice })}
        />
      )}
    </>
  );
}
