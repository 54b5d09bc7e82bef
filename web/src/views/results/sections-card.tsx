import type { SectionReport } from 'bitpress';
import { formatBytes } from '../../lib/format';
import { inPageWords } from '../../lib/wording';
import { Badge } from '../../ui/badge';
import { Card } from '../../ui/card';
import { STATUSES } from './verdict-words';

function Section({ section: { modelType, report } }: { section: SectionReport }) {
  const { verdict, auto, originalBytes, bytes } = report;
  const { color, brief } = STATUSES[verdict.status];
  return (
    <li>
      <div class="row">
        <strong class="clip">{modelType}</strong>
        <Badge color={color}>{brief}</Badge>
        <small>
          {formatBytes(originalBytes)} to {formatBytes(bytes)}
        </small>
      </div>
      <span class="hint">{inPageWords(`${verdict.summary} ${auto?.summary ?? ''}`)}</span>
    </li>
  );
}

/** For a bundle or a container, each of whose models is quantized and judged by itself. */
export function SectionsCard({ sections }: { sections: SectionReport[] }) {
  return (
    <Card title="Its models">
      <ul class="reasons">
        {sections.map((section) => (
          <Section section={section} />
        ))}
      </ul>
    </Card>
  );
}
