import { plural } from '../../lib/format';
import { PRESETS } from '../../lib/presets';
import type { OpenModel } from '../../state/models';
import { show } from '../../state/navigation';
import { RUNTIMES, target } from '../../state/options';
import { labelOf, matches, recipe, rules } from '../../state/recipe';
import { Segmented } from '../../ui/segmented';
import { AlignmentOffer } from './alignment-offer';
import { MoreOptions } from './more-options';
import { PresetList } from './preset-list';

export function RecipeStep({ model }: { model: OpenModel }) {
  const { name, isCustom } = recipe.value;
  const runtime = target.value.runtime ?? 'litert';
  const presets = PRESETS.filter((preset) =>
    model.inspection.container
      ? !preset.name.startsWith('static')
      : preset.runsOnMicro || runtime !== 'micro',
  );
  const isListed = !isCustom && presets.some((preset) => preset.name === name);
  return (
    <section class="step">
      <header>
        <h2>Goal</h2>
        <Segmented
          label="Target runtime"
          value={runtime}
          choices={RUNTIMES}
          onChange={(choice) => (target.value = { ...target.value, runtime: choice })}
        />
      </header>
      {!isListed && (
        <button type="button" class="own-recipe" onClick={() => show('recipe')}>
          <span class="clip">{labelOf(recipe.value)}</span>
          <small>{rules.value ? plural(rules.value.length, 'rule') : 'By section'}</small>
        </button>
      )}
      <PresetList model={model} presets={presets} chosen={isListed ? name : undefined} />
      {matches.value.value?.needsCalibration && <AlignmentOffer model={model} />}
      <MoreOptions model={model} />
    </section>
  );
}
