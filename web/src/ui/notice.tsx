import type { ComponentChildren } from 'preact';
import { Icon } from './icon';

const ICONS = { info: 'info', good: 'check', warning: 'alert', error: 'alert' } as const;

export type Tone = keyof typeof ICONS;

interface Props {
  tone: Tone;
  title?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Notice({ tone, title, actions, children }: Props) {
  return (
    <div class={`notice ${tone}`} role={tone === 'error' ? 'alert' : undefined}>
      <Icon name={ICONS[tone]} />
      <div class="notice-text">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {actions}
    </div>
  );
}
