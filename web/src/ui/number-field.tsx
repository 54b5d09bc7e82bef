import { Field } from './field';

interface Props {
  label: string;
  value: number | undefined;
  /**
   * Called with nothing when the field is emptied. A value out of bounds is passed on too, since
   * else the 25 on the way to 250 would stay in force.
   */
  onChange: (value: number | undefined) => void;
  min?: number;
  max?: number;
  step?: number | 'any';
  placeholder?: string;
}

export function NumberField({ label, value, onChange, step = 1, ...bounds }: Props) {
  return (
    <Field label={label}>
      <input
        // Uncontrolled, so that a redraw of the view leaves half-typed text alone.
        defaultValue={value ?? ''}
        ref={(input) => {
          if (input && input !== document.activeElement) input.value = String(value ?? '');
        }}
        type="number"
        step={step}
        {...bounds}
        onInput={({ currentTarget: input }) => {
          onChange(input.value ? input.valueAsNumber : undefined);
        }}
        onChange={(event) => event.currentTarget.reportValidity()}
      />
    </Field>
  );
}
