import { plural } from '../../lib/format';
import { PRESETS } from '../../lib/presets';
import type { OpenModel } from '../../state/models';
import { goalOf, labelOf } from '../../state/naming';
import { show } from '../../state/navigation';
import { NO_GOAL } from '../../state/request';
import { FileChip } from '../../ui/file-chip';
import { AlignmentOffer } from './alignment-offer';
import { MoreOptions } from './more-options';
import { PresetList } from './preset-list';
import { RuntimeChoice } from './runtime-choice';

export function RecipeStep({ model }: { model: OpenModel }) {
  const { setup } = model;
  const { recipe, tuning, target, samples } = setup.request.value;
  const rules = setup.rules.value;
  const presets = PRESETS.filter(
    ({ name, runtimes }) =>
      runtimes.includes(target.runtime ?? 'litert') &&
      ((setup.isOneModel && !setup.isLanguageModel) || !name.startsWith('static')),
  );
  const isListed = !recipe.isCustom && presets.some(({ name }) => name === recipe.name);
  const goal = goalOf(tuning);
  const calibrates =
    recipe.rules === 'auto' ? samples : setup.matches.value.value?.needsCalibration;
  return (
    <section class="step">
      <header>
        <h2>Goal</h2>
        <RuntimeChoice label="Target runtime" setup={setup} />
      </header>
      {!isListed && (
        <button type="button" class="own-recipe" onClick={() => show('recipe')}>
          <span class="clip">{labelOf(recipe)}</span>
          <small>{rules ? plural(rules.length, 'rule') : 'By section'}</small>
        </button>
      )}
      <PresetList
        model={model}
        presets={presets}
        chosen={isListed && !goal ? recipe.name : undefined}
      />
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
