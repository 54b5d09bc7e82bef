import { boundsOf } from 'bitpress';
import { INTERFACE_TYPES } from '../../lib/describe';
import { canSaveToDisk, type Setup } from '../../state/setup';
import { NumberField } from '../../ui/number-field';
import { Select } from '../../ui/select';
import { Switch } from '../../ui/switch';
import { DegradedSwitch } from '../results/degraded-switch';
import { OutputKinds } from './output-kinds';

const PORT_TYPES = [[undefined, 'As the recipe'] as const, ...INTERFACE_TYPES];

export function MoreOptions({ setup }: { setup: Setup }) {
  const { inputType, outputType, minSnr, timeBudget } = setup.tuning.value;
  const { isLanguageModel } = setup;
  // MediaPipe takes no other types.
  const types = PORT_TYPES.filter(
    ([type]) => setup.members.length === 0 || !type?.startsWith('int'),
  );
  return (
    <details>
      <summary>More options</summary>
      <div class="stack">
        {!isLanguageModel && (
          <div class="fields">
            <Select
              label="Input type"
              value={inputType}
              choices={types}
              onChange={(type) => setup.tune({ inputType: type })}
            />
            <Select
              label="Output type"
              value={outputType}
              choices={types}
              onChange={(type) => setup.tune({ outputType: type })}
            />
          </div>
        )}
        {setup.samples.value && (
          <>
            {!isLanguageModel && (
              <p class="hint">
                SNR is an output's signal over its error. Given one, each layer gets the fewest bits
                that reach it.
              </p>
            )}
            <div class="fields">
              {!isLanguageModel && (
                <NumberField
                  label="Least SNR, dB"
                  {...boundsOf('minSnr')}
                  value={minSnr}
                  onChange={(db) =>
                    setup.tune({ minSnr: db, maxBytes: undefined, widen: undefined })
                  }
                />
              )}
              <NumberField
                label="Time to search, s"
                placeholder="No limit"
                {...boundsOf('timeBudget')}
                value={timeBudget}
                onChange={(seconds) => setup.tune({ timeBudget: seconds })}
              />
            </div>
            {setup.isOneModel && !isLanguageModel && <OutputKinds setup={setup} />}
          </>
        )}
        <DegradedSwitch setup={setup} hint="Offers even a model that fails its test." />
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
