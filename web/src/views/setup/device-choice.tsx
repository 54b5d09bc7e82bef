import { deviceOf, DEVICES, FLOAT_DEVICES } from '../../lib/devices';
import type { Setup } from '../../state/setup';
import { Segmented } from '../../ui/segmented';

export function DeviceChoice({ label, setup }: { label: string; setup: Setup }) {
  const devices = setup.isOneModel && !setup.isLanguageModel ? DEVICES : FLOAT_DEVICES;
  return (
    <Segmented
      label={label}
      value={deviceOf(setup.target.value)}
      choices={devices.map((device) => [device, device.name])}
      onChange={({ target }) => setup.changeTarget(target)}
    />
  );
}
