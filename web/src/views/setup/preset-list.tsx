import { estimateSize, type TargetProfile } from 'bitpress';
import { formatBytes } from '../../lib/format';
import type { Preset } from '../../lib/presets';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { builtIn, chooseRecipe } from '../../state/recipe';
import { AUTO } from '../../state/request';

/** One after another, so that they share one worker and its copy of the model. */
async function estimate(model: OpenModel, presets: Preset[], target: TargetProfile) {
  const sizes = new Map<string, number | undefined>();
  for (const { name } of presets.filter(({ name }) => name !== AUTO.name)) {
    // A preset that cannot apply has no size; quantizing with it says why.
    const size = await estimateSize(model.file, name, { target }).catch(() => undefined);
    sizes.set(name, size);
  }
  return { model, sizes };
}

interface Props {
  model: OpenModel;
  presets: Preset[];
  chosen: string | undefined;
  /** Sizes are only estimated for a list that can be seen. */
  isShown: boolean;
}

export function PresetList({ model, presets, chosen, isShown }: Props) {
  const target = model.setup.target.value;
  const { value } = useAsync(
    () => (isShown ? estimate(model, presets, target) : undefined),
    [model, target, isShown],
  );
  const sizeOf = (name: string) => {
    const size = value?.model === model ? value.sizes.get(name) : undefined;
    return size !== undefined && `≈ ${formatBytes(size)}`;
  };
  return (
    <div class="presets" role="radiogroup" aria-label="Preset">
      {presets.map(({ name, goal, format, about }) => (
        <label key={name} title={name}>
          <input
            type="radio"
            name="preset"
            checked={name === chosen}
            onChange={() => chooseRecipe(model.setup, builtIn(name))}
          />
          <span class="clip">
            {goal} {name !== AUTO.name && <small>{format}</small>}
          </span>
          <small class="numeric">{sizeOf(name)}</small>
          {name === chosen && <small class="about">{about}</small>}
        </label>
      ))}
    </div>
  );
}
