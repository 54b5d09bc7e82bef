import type { ComponentChildren } from 'preact';

interface Props {
  title: string;
  hint?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Card({ title, hint, actions, children }: Props) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <div>
          <h2>{title}</h2>
          {hint && <p class="hint">{hint}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </section>
  );
}
