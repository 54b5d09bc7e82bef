import { useState } from 'preact/hooks';
import type { OpenModel } from '../../state/models';
import type { Request } from '../../state/request';
import { Card } from '../../ui/card';
import { CodeBlock } from '../../ui/code-block';
import { Segmented } from '../../ui/segmented';
import { commandFor, RECIPE_FILE, scriptFor } from './snippets';

export function SnippetCard({ model, request }: { model: OpenModel; request: Request }) {
  const [asScript, setAsScript] = useState(false);
  const rulesNote = request.recipe.isCustom ? ` Export the rules as ${RECIPE_FILE} first.` : '';
  return (
    <Card
      title="The same in a build script"
      hint={`The npm package bitpress runs the same engine.${rulesNote}`}
      actions={
        <Segmented
          label="Language"
          value={asScript}
          choices={[
            [false, 'Command'],
            [true, 'JavaScript'],
          ]}
          onChange={setAsScript}
        />
      }
    >
      <CodeBlock
        label={asScript ? 'Script' : 'Command'}
        code={(asScript ? scriptFor : commandFor)(model, request)}
      />
    </Card>
  );
}
