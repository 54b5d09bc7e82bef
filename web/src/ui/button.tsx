import type { ComponentChildren } from 'preact';
import { Icon, type IconName } from './icon';

export interface ButtonProps {
  onClick: () => void;
  children?: ComponentChildren;
  icon?: IconName;
  /** The name of a button whose text alone does not tell what it acts on. */
  label?: string;
  kind?: 'primary' | 'plain' | 'quiet';
  size?: 'small' | 'medium' | 'large';
  disabled?: boolean;
}

export function Button(props: ButtonProps) {
  const { kind = 'plain', size = 'medium', icon, label, children } = props;
  return (
    <button
      type="button"
      class={`button ${kind} ${size} ${children ? '' : 'icon-only'}`}
      aria-label={label}
      title={label}
      // Not `disabled`, which would take the focus from a button that starts a job.
      aria-disabled={props.disabled || undefined}
      onClick={() => props.disabled || props.onClick()}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
