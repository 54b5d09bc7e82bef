import { isBusy } from '../../state/jobs';
import type { OpenModel } from '../../state/models';
import { startRun } from '../../state/runs';
import { Button } from '../../ui/button';
import { Switch } from '../../ui/switch';
import { DataStep } from './data-step';
import { DeviceStep } from './device-step';
import { ModelStep } from './model-step';
import { RecipeStep } from './recipe-step';

export function SetupPanel({ model }: { model: OpenModel }) {
  const { setup } = model;
  const { tuning, obstacle, request } = setup;
  const hasSamples = setup.samples.value !== undefined;
  return (
    <>
      <div class="setup">
        <ModelStep model={model} />
        <DataStep model={model} />
        <DeviceStep setup={setup} />
        <RecipeStep model={model} />
      </div>
      <div class="setup-action">
        <Switch
          label="Best quality"
          hint={hasSamples ? 'Slower: tunes it on your samples.' : 'Needs samples.'}
          checked={hasSamples && tuning.value.effort === 'best'}
          disabled={!hasSamples}
          onChange={(on) => setup.tune({ effort: on ? 'best' : undefined })}
        />
        <Button
          kind="primary"
          size="large"
          disabled={isBusy.value || obstacle.value !== undefined}
          onClick={() => startRun(model, request.value)}
        >
          Quantize
        </Button>
        {obstacle.value && <p class="hint">{obstacle.value}</p>}
      </div>
    </>
  );
}
