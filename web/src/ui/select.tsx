import type { ChooserProps } from './choice';
import { Field } from './field';

interface Props<T> extends ChooserProps<T> {
  hideLabel?: boolean;
}

export function Select<T>({ label, hideLabel, value, choices, onChange }: Props<T>) {
  const select = (
    <select
      aria-label={label}
      value={choices.findIndex(([choice]) => choice === value)}
      onChange={(event) => onChange(choices[Number(event.currentTarget.value)][0])}
    >
      {choices.map(([, text], index) => (
        <option value={index}>{text}</option>
      ))}
    </select>
  );
  return hideLabel ? select : <Field label={label}>{select}</Field>;
}
