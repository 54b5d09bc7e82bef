import { useId } from 'preact/hooks';
import type { ChooserProps } from './choice';

export function Segmented<T>({ label, value, choices, onChange }: ChooserProps<T>) {
  const group = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {choices.map(([choice, text]) => (
        <label>
          <input
            type="radio"
            name={group}
            checked={choice === value}
            onChange={() => onChange(choice)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}
