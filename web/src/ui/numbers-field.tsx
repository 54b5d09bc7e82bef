import { Field } from './field';

interface Props {
  label: string;
  value: number[];
  onChange: (value: number[]) => void;
}

/** One number, or several apart by commas. */
export function NumbersField({ label, value, onChange }: Props) {
  function read(input: HTMLInputElement) {
    const numbers = input.value
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(Number);
    const isValid = numbers.length > 0 && numbers.every(Number.isFinite);
    input.setCustomValidity(isValid ? '' : 'Give one number, or one for each channel.');
    if (input.reportValidity()) onChange(numbers);
  }
  return (
    <Field label={label}>
      <input
        type="text"
        defaultValue={value.join(', ')}
        ref={(input) => {
          if (input && input !== document.activeElement && input.validity.valid)
            input.value = value.join(', ');
        }}
        onChange={(event) => read(event.currentTarget)}
      />
    </Field>
  );
}
