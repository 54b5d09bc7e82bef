import { boundsOf } from 'bitpress';
import { isMicrocontroller } from '../../lib/devices';
import type { Setup } from '../../state/setup';
import { NumberField } from '../../ui/number-field';

const MEGABYTES_FROM = 5e6;

export function LimitFields({ setup }: { setup: Setup }) {
  const { maxBytes, maxAccuracyDrop } = setup.tuning.value;
  const { runtime, maxArenaBytes } = setup.target.value;
  const [unit, unitBytes] = setup.file.size >= MEGABYTES_FROM ? ['MB', 1e6] : ['kB', 1000];
  if (setup.members.length > 1)
    return <p class="hint">Each model of a bundle is made as small as its answers allow.</p>;
  if (!setup.samples.value)
    return <p class="hint">Add samples to set a limit on size or accuracy.</p>;
  return (
    <div class="fields">
      <NumberField
        label={`Largest size, ${unit}`}
        placeholder="Any"
        step="any"
        min={1000 / unitBytes}
        value={maxBytes && maxBytes / unitBytes}
        onChange={(size) =>
          setup.tune({
            maxBytes: size && Math.floor(size * unitBytes),
            minSnr: undefined,
            widen: undefined,
          })
        }
      />
      {!setup.isLanguageModel && (
        <NumberField
          label="Accuracy to lose, %"
          placeholder="Very little"
          {...boundsOf('maxAccuracyDrop')}
          value={maxAccuracyDrop}
          onChange={(points) => setup.tune({ maxAccuracyDrop: points })}
        />
      )}
      {isMicrocontroller(runtime) && (
        <NumberField
          label="Most RAM, kB"
          placeholder="Any"
          min={1}
          value={maxArenaBytes && maxArenaBytes / 1000}
          onChange={(size) =>
            setup.changeTarget({ maxArenaBytes: size && Math.floor(size * 1000) })
          }
        />
      )}
    </div>
  );
}
