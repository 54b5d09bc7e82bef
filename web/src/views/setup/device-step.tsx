import { deviceOf } from '../../lib/devices';
import type { Setup } from '../../state/setup';
import { DeviceChoice } from './device-choice';

export function DeviceStep({ setup }: { setup: Setup }) {
  return (
    <section class="step devices">
      <h2>Where will it run?</h2>
      <DeviceChoice label="Where will it run?" setup={setup} />
      <p class="hint">{deviceOf(setup.target.value).about}</p>
    </section>
  );
}
