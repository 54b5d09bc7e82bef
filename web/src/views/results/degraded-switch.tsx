import type { Setup } from '../../state/setup';
import { Switch } from '../../ui/switch';

export function DegradedSwitch({ setup, hint }: { setup: Setup; hint: string }) {
  return (
    <Switch
      label="Allow degraded results"
      hint={hint}
      checked={setup.allowDegraded.value}
      onChange={(on) => (setup.allowDegraded.value = on)}
    />
  );
}
