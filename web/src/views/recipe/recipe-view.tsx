import { useState } from 'preact/hooks';
import { downloadJson } from '../../lib/download';
import { openRecipe } from '../../state/intake';
import type { OpenModel } from '../../state/models';
import { builtIns, chooseBuiltIn, recipe, rules } from '../../state/recipe';
import { request } from '../../state/request';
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

export function RecipeView({ model }: { model: OpenModel }) {
  const [asJson, setAsJson] = useState(false);
  const [focused, setFocused] = useState<number>();
  const { name, isCustom } = recipe.value;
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
  return (
    <div class="page">
      <div class="rule-editor">
        <Card
          title="Rules"
          hint="The last rule that matches an op decides."
          actions={rules.value && forms}
        >
          <div class="row recipe-files">
            <Select
              label="Built-in recipe"
              hideLabel
              value={isCustom ? undefined : name}
              choices={[
                ...(isCustom ? [[undefined, 'Your own rules'] as const] : []),
                ...names.map((key) => [key, key] as const),
              ]}
              onChange={(key) => key && chooseBuiltIn(key)}
            />
            <FileButton icon="upload" accept=".json" onFiles={([file]) => openRecipe(file)}>
              Import
            </FileButton>
            <Button icon="download" onClick={() => downloadJson(RECIPE_FILE, recipe.value.rules)}>
              Export
            </Button>
          </div>
          {rules.value && !asJson ? (
            <RuleList rules={rules.value} onFocus={setFocused} />
          ) : (
            <JsonEditor />
          )}
        </Card>
        {!model.inspection.container && <MatchesCard focused={asJson ? undefined : focused} />}
      </div>
      <SnippetCard model={model} request={request.value} />
    </div>
  );
}
