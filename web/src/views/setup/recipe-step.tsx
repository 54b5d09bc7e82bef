import { plural } from '../../lib/format';
import { keptState } from '../../lib/kept-state';
import { PRESETS } from '../../lib/presets';
import type { OpenModel } from '../../state/models';
import { goalOf, labelOf } from '../../state/naming';
import { show } from '../../state/navigation';
import { AUTO, NO_GOAL } from '../../state/request';
import { FileChip } from '../../ui/file-chip';
import { AlignmentOffer } from './alignment-offer';
import { LimitFields } from './limit-fields';
import { MoreOptions } from './more-options';
import { PresetList } from './preset-list';

const useShowsPresets = keptState(false);

export function RecipeStep({ model }: { model: OpenModel }) {
  const { setup } = model;
  const { recipe, tuning, target, samples } = setup.request.value;
  const rules = setup.rules.value;
  const presets = PRESETS.filter(
    ({ name, runtimes }) =>
      runtimes.includes(target.runtime ?? 'litert') &&
      (!target.integerOnly || name === AUTO.name || name.startsWith('static')) &&
      ((setup.isOneModel && !setup.isLanguageModel) || !name.startsWith('static')),
  );
  const isListed = !recipe.isCustom && presets.some(({ name }) => name === recipe.name);
  const goal = goalOf(tuning);
  const chosen = isListed && !goal ? presets.find(({ name }) => name === recipe.name) : undefined;
  const [showsPresets, setShowsPresets] = useShowsPresets(setup);
  const calibrates =
    recipe.rules === 'auto' ? samples : setup.matches.value.value?.needsCalibration;
  return (
    <section class="step">
      <h2>Any limits?</h2>
      <LimitFields setup={setup} />
      {!isListed && (
        <button type="button" class="own-recipe" onClick={() => show('recipe')}>
          <span class="clip">{labelOf(recipe)}</span>
          <small>{rules ? plural(rules.length, 'rule') : 'By section'}</small>
        </button>
      )}
      <details
        open={showsPresets}
        onToggle={({ currentTarget }) => setShowsPresets(currentTarget.open)}
      >
        <summary>Choose a recipe {chosen && <small>{chosen.goal}</small>}</summary>
        <PresetList model={model} presets={presets} chosen={chosen?.name} isShown={showsPresets} />
      </details>
      {calibrates && !setup.isLanguageModel && <AlignmentOffer model={model} />}
      <MoreOptions setup={setup} />
      {goal && (
        <FileChip
          icon="rules"
          name={`Mixed, ${goal}`}
          note="This goal chooses each layer's precision"
          onRemove={() => setup.tune(NO_GOAL)}
        />
      )}
    </section>
  );
}
