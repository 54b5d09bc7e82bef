import type { ComponentChildren } from 'preact';

/** A label with a swatch of the colour token `color`. */
export function Badge({ color, children }: { color: string; children: ComponentChildren }) {
  return (
    <span class="badge" style={{ '--swatch': `var(--${color})` }}>
      {children}
    </span>
  );
}
