import { current, openedModels, resultsOf, type OpenModel } from '../../state/models';
import { Select } from '../../ui/select';

/** Each opened file, and under it its results. Among several files, a result names its own. */
export function ModelList({ shown }: { shown: OpenModel }) {
  const opened = openedModels.value;
  const choices = opened
    .flatMap((model) => [model, ...resultsOf(model)])
    .map((model) => {
      const origin = opened.length > 1 && model.source ? ` · ${model.source.label}` : '';
      return [model, model.label + origin] as const;
    });
  return (
    <Select
      label="Model on show"
      hideLabel
      value={shown}
      choices={choices}
      onChange={(choice) => (current.value = choice)}
    />
  );
}
