import type { ComponentChildren } from 'preact';

/** A name such as fused_activation_function may break after an underscore. */
const breakable = (name: string) =>
  name.split(/(?<=_)/).flatMap((word, at) => (at > 0 ? [<wbr />, word] : word));

/** Names and values; a fact whose value is undefined is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{breakable(name)}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
