import { boundsOf } from 'bitpress';
import { INTERFACE_TYPES } from '../../lib/describe';
import { canSaveToDisk, type Setup } from '../../state/setup';
import { NumberField } from '../../ui/number-field';
import { Select } from '../../ui/select';
import { Switch } from '../../ui/switch';
import { DegradedSwitch } from '../results/degraded-switch';

const PORT_TYPES = [[undefined, 'As the recipe'] as const, ...INTERFACE_TYPES];

export function MoreOptions({ setup }: { setup: Setup }) {
  const { inputType, outputType, minSnr, maxBytes, timeBudget } = setup.tuning.value;
  const { isLanguageModel } = setup;
  const [unit, unitBytes] = isLanguageModel ? ['MB', 1e6] : ['kB', 1000];
  return (
    <details>
      <summary>More options</summary>
      <div class="stack">
        {!isLanguageModel && (
          <div class="fields">
            <Select
              label="Input type"
              value={inputType}
              choices={PORT_TYPES}
              onChange={(type) => setup.tune({ inputType: type })}
            />
            <Select
              label="Output type"
              value={outputType}
              choices={PORT_TYPES}
              onChange={(type) => setup.tune({ outputType: type })}
            />
          </div>
        )}
        {setup.samples.value && (
          <>
            <p class="hint">Give one goal, and each layer's precision is chosen to meet it.</p>
            <div class="fields">
              {!isLanguageModel && (
                <NumberField
                  label="Least SNR, dB"
                  {...boundsOf('minSnr')}
                  value={minSnr}
                  onChange={(db) => setup.tune({ minSnr: db, maxBytes: undefined })}
                />
              )}
              <NumberField
                label={`Largest size, ${unit}`}
                step="any"
                min={1000 / unitBytes}
                value={maxBytes && maxBytes / unitBytes}
                onChange={(size) =>
                  setup.tune({ maxBytes: size && Math.floor(size * unitBytes), minSnr: undefined })
                }
              />
              <NumberField
                label="Time to search, s"
                placeholder="No limit"
                {...boundsOf('timeBudget')}
                value={timeBudget}
                onChange={(seconds) => setup.tune({ timeBudget: seconds })}
              />
            </div>
          </>
        )}
        <DegradedSwitch setup={setup} hint="Hands out even a model that fails its verdict." />
        {canSaveToDisk && (
          <Switch
            label="Write straight to disk"
            hint="For results too large for memory."
            checked={setup.savesToDisk.value}
            onChange={(on) => (setup.savesToDisk.value = on)}
          />
        )}
      </div>
    </details>
  );
}
