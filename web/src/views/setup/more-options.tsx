import type { OpenModel } from '../../state/models';
import {
  canSaveToDisk,
  chosenSaveToDisk,
  INTERFACE_TYPES,
  savesToDisk,
  tune,
  tuning,
} from '../../state/options';
import { request } from '../../state/request';
import { NumberField } from '../../ui/number-field';
import { Select } from '../../ui/select';
import { Switch } from '../../ui/switch';

const PORT_TYPES = [[undefined, 'As the recipe'] as const, ...INTERFACE_TYPES];
const KILOBYTE = 1000;

export function MoreOptions({ model }: { model: OpenModel }) {
  const { inputType, outputType, minSnr, maxBytes, timeBudget } = tuning.value;
  return (
    <details>
      <summary>More options</summary>
      <div class="stack">
        <div class="fields">
          <Select
            label="Input type"
            value={inputType}
            choices={PORT_TYPES}
            onChange={(type) => tune({ inputType: type })}
          />
          <Select
            label="Output type"
            value={outputType}
            choices={PORT_TYPES}
            onChange={(type) => tune({ outputType: type })}
          />
        </div>
        {request.value.data && (
          <>
            <p class="hint">Give one goal, and each layer's precision is chosen to meet it.</p>
            <div class="fields">
              <NumberField
                label="Least SNR, dB"
                step="any"
                min={0}
                max={200}
                value={minSnr}
                onChange={(db) => tune({ minSnr: db, maxBytes: undefined })}
              />
              <NumberField
                label="Largest size, kB"
                step="any"
                min={1}
                value={maxBytes && maxBytes / KILOBYTE}
                onChange={(size) =>
                  tune({ maxBytes: size && Math.floor(size * KILOBYTE), minSnr: undefined })
                }
              />
              <NumberField
                label="Time to search, s"
                placeholder="No limit"
                min={1}
                value={timeBudget}
                onChange={(seconds) => tune({ timeBudget: seconds })}
              />
            </div>
          </>
        )}
        {canSaveToDisk && (
          <Switch
            label="Write straight to disk"
            hint="For results too large for memory."
            checked={savesToDisk(model.file)}
            onChange={(on) => (chosenSaveToDisk.value = on)}
          />
        )}
      </div>
    </details>
  );
}
