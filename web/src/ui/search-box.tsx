import { Button } from './button';
import { Icon } from './icon';

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** Called with 1 for Enter and -1 for Shift+Enter. */
  onStep?: (step: number) => void;
  status?: string;
}

export function SearchBox({ label, value, onChange, onStep, status }: Props) {
  return (
    <div class="search-box">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === 'Enter') onStep?.(event.shiftKey ? -1 : 1);
        }}
      />
      <output>{status}</output>
      {onStep && value && (
        <>
          <Button
            kind="quiet"
            size="small"
            icon="up"
            label="Previous match"
            onClick={() => onStep(-1)}
          />
          <Button
            kind="quiet"
            size="small"
            icon="down"
            label="Next match"
            onClick={() => onStep(1)}
          />
        </>
      )}
    </div>
  );
}
