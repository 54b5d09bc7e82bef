import { useState } from 'preact/hooks';
import { downloadJson } from '../../lib/download';
import { keptState } from '../../lib/kept-state';
import { openRecipe } from '../../state/intake';
import { resultsOf, type OpenModel } from '../../state/models';
import { builtIn, builtIns, chooseRecipe, editRulesOf } from '../../state/recipe';
import { AUTO } from '../../state/request';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { FileButton } from '../../ui/file-button';
import { Segmented } from '../../ui/segmented';
import { Select } from '../../ui/select';
import { JsonEditor } from './json-editor';
import { MatchesCard } from './matches-card';
import { RuleList } from './rule-list';
import { SnippetCard } from './snippet-card';
import { RECIPE_FILE } from './snippets';

const useAsJson = keptState(false);

function AutoRules({ model }: { model: OpenModel }) {
  const last = resultsOf(model).findLast(({ run }) => run?.report.auto);
  const run = last?.run;
  return (
    <>
      <p class="hint">
        Automatic chooses its rules when it runs. To write your own, start from a built-in recipe or
        from those that it chose.
      </p>
      {run && (
        <div class="row">
          <Button icon="rules" onClick={() => editRulesOf(model.setup, run)}>
            Edit the rules of {last.label}
          </Button>
        </div>
      )}
    </>
  );
}

export function RecipeView({ model }: { model: OpenModel }) {
  const { setup } = model;
  const [asJson, setAsJson] = useAsJson(setup);
  const [focused, setFocused] = useState<number>();
  const recipe = setup.recipe.value;
  const rules = setup.rules.value;
  const isAuto = recipe.rules === 'auto';
  const names = Object.keys(builtIns.value).filter(
    (key) => model.inspection.container || Array.isArray(builtIns.value[key]),
  );
  const forms = (
    <Segmented
      label="Edit as"
      value={asJson}
      choices={[
        [false, 'Form'],
        [true, 'JSON'],
      ]}
      onChange={setAsJson}
    />
  );
  const editor =
    rules && !asJson ? (
      <RuleList model={model} rules={rules} onFocus={setFocused} />
    ) : (
      <JsonEditor setup={setup} />
    );
  const showsMatches = rules && setup.isOneModel;
  return (
    <div class="page">
      <div class={showsMatches ? 'rule-editor' : undefined}>
        <Card
          title="Rules"
          hint="The last rule that matches an op decides."
          actions={rules && forms}
        >
          <div class="row recipe-files">
            <Select
              label="Built-in recipe"
              hideLabel
              value={recipe.isCustom ? undefined : recipe.name}
              choices={[
                ...(recipe.isCustom ? [[undefined, 'Your own rules'] as const] : []),
                ...[AUTO.name, ...names].map((key) => [key, key] as const),
              ]}
              onChange={(key) => key && chooseRecipe(setup, builtIn(key))}
            />
            <FileButton icon="upload" accept=".json" onFiles={([file]) => openRecipe(setup, file)}>
              Import
            </FileButton>
            <Button
              icon="download"
              disabled={isAuto}
              onClick={() => downloadJson(RECIPE_FILE, recipe.rules)}
            >
              Export
            </Button>
          </div>
          {isAuto ? <AutoRules model={model} /> : editor}
        </Card>
        {showsMatches && <MatchesCard model={model} focused={asJson ? undefined : focused} />}
      </div>
      <SnippetCard model={model} request={setup.request.value} />
    </div>
  );
}
