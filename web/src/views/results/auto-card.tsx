import type { AutoReport } from 'bitpress';
import { formatBytes } from '../../lib/format';
import { Card } from '../../ui/card';

export function AutoCard({ auto }: { auto: AutoReport }) {
  return (
    <Card
      title="What Automatic tried"
      hint="It keeps the first recipe that passes with room to spare. The chosen rules are under “Files of this run”, as an ordinary recipe."
    >
      <ul class="reasons">
        {auto.candidates.map(({ name, chosen, finding, bytes }) => (
          <li>
            <div>
              <strong>{name}</strong>{' '}
              <small>
                {[bytes && formatBytes(bytes), chosen && 'chosen'].filter(Boolean).join(' · ')}
              </small>
            </div>
            <span class="hint">{finding}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
