import { continuationOf, continuePrompt, prompt } from '../../state/continuations';
import { isBusy } from '../../state/jobs';
import type { OpenModel, Result } from '../../state/models';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { TextField } from '../../ui/text-field';

function Continuation({ title, model }: { title: string; model: OpenModel }) {
  const written = continuationOf(model);
  if (!written) return null;
  return (
    <div class="continuation" role="group" aria-label={title}>
      <h3>{title}</h3>
      <p dir="auto">
        <span>{written.prompt}</span>
        {written.text || <em> (It writes nothing more.)</em>}
      </p>
    </div>
  );
}

export function ContinuationsCard({ model }: { model: Result }) {
  const canStart = !isBusy.value && prompt.value !== '';
  const submit = (event: Event) => {
    event.preventDefault();
    if (canStart) void continuePrompt(model);
  };
  return (
    <Card
      title="What it writes"
      hint="Both take the likeliest token each time. After one different word, they go their own ways."
    >
      <form class="prompt" onSubmit={submit}>
        <TextField label="Prompt" value={prompt.value} onChange={(text) => (prompt.value = text)} />
        <Button disabled={!canStart} onClick={() => continuePrompt(model)}>
          Continue
        </Button>
      </form>
      <div class="columns thirds">
        <Continuation title="Original" model={model.source} />
        <Continuation title="Result" model={model} />
      </div>
    </Card>
  );
}
