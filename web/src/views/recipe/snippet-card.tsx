import { engineInfo } from 'bitpress';
import { useState } from 'preact/hooks';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import type { Request } from '../../state/request';
import { Card } from '../../ui/card';
import { CodeBlock } from '../../ui/code-block';
import { Segmented } from '../../ui/segmented';
import { commandFor, preparationsFor, scriptFor } from './snippets';

/** Floats differ in the last bit between the engine's two builds, and the command runs the relaxed one. */
const SAME_BYTES = {
  relaxed:
    'On this machine the command writes the same bytes, as does the script with Node 22 or later.',
  simd: 'With Node 20, the script writes the same bytes.',
};

export function SnippetCard({ model, request }: { model: OpenModel; request: Request }) {
  const [asScript, setAsScript] = useState(false);
  const { value: engine } = useAsync(() => engineInfo(), []);
  return (
    <Card
      title="The same in a build script"
      hint={[
        `The npm package bitpress runs the same engine.`,
        engine && SAME_BYTES[engine.build],
        ...preparationsFor(model, request),
      ].join(' ')}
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
