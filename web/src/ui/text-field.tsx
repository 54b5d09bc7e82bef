import { Field } from './field';

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
}

export function TextField({ label, onChange, ...input }: Props) {
  return (
    <Field label={label}>
      <input
        type="text"
        spellcheck={false}
        autocapitalize="off"
        {...input}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </Field>
  );
}
