/** A value and its label. */
export type Choice<T> = readonly [T, string];

export interface ChooserProps<T> {
  label: string;
  value: T;
  choices: readonly Choice<T>[];
  onChange: (value: T) => void;
}
