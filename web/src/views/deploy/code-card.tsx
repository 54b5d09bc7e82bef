import { signal } from '@preact/signals';
import { ANDROID } from '../../lib/calling/android';
import type { Call, Language } from '../../lib/calling/call';
import { PYTHON } from '../../lib/calling/python';
import { WEB } from '../../lib/calling/web';
import { signaturesOf } from '../../lib/ports';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { preparedInputs } from '../../state/preparation';
import { Card } from '../../ui/card';
import { CodeBlock } from '../../ui/code-block';
import { Loaded } from '../../ui/loaded';
import { Notice } from '../../ui/notice';
import { Segmented } from '../../ui/segmented';

const LANGUAGES = [ANDROID, WEB, PYTHON];

const chosenLanguage = signal(ANDROID);

function Code({ call, language: { name, types, write } }: { call: Call; language: Language }) {
  const unfit = [...call.inputs, ...call.outputs].find(({ type }) => !types.includes(type));
  if (!unfit) return <CodeBlock label={`Code for ${name}`} code={write(call)} />;
  return (
    <Notice tone="info">
      LiteRT's interface for this platform takes no {unfit.type}, which this model has for{' '}
      {unfit.name}.{unfit.scale && ' Change it to float32 under “Input and output types”.'}
    </Notice>
  );
}

export function CodeCard({ model }: { model: OpenModel }) {
  const { fileName, inspection, setup } = model;
  const signatures = signaturesOf(inspection);
  const { inputs, outputs } = inspection;
  const main = signatures.find(({ subgraph }) => subgraph === 0) ?? {
    key: '',
    subgraph: 0,
    inputs,
    outputs,
  };
  const outcome = useAsync(() => preparedInputs(model, main), [model, setup.summary.value]);
  const others =
    signatures.length > 1
      ? ` It calls the signature ${main.key}, one of ${signatures.length}.`
      : '';
  return (
    <Card
      title="Call it from your app"
      hint={`The code prepares each input as your samples were, and gives real values back.${others}`}
      actions={
        <Segmented
          label="Platform"
          value={chosenLanguage.value}
          choices={LANGUAGES.map((language) => [language, language.name])}
          onChange={(language) => (chosenLanguage.value = language)}
        />
      }
    >
      <Loaded outcome={outcome}>
        {(prepared) => (
          <Code
            call={{ fileName, inputs: prepared, outputs: main.outputs }}
            language={chosenLanguage.value}
          />
        )}
      </Loaded>
    </Card>
  );
}
