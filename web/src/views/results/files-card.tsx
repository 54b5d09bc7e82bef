import { toModelExplorer } from 'bitpress';
import { download, downloadJson } from '../../lib/download';
import { withoutExtension } from '../../lib/format';
import type { Result } from '../../state/models';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';

export function FilesCard({
  model: { run, compression, validation, fileName },
}: {
  model: Result;
}) {
  const stem = withoutExtension(fileName);
  const report = run?.report ?? compression ?? validation;
  const statistics = run?.statistics;
  if (!report) return null;
  const files: [string, (() => void) | undefined][] = [
    ['Report', () => downloadJson(`${stem}_report.json`, report)],
    ['Recipe', run && (() => downloadJson(`${stem}_recipe.json`, run.rules))],
    ['Statistics', statistics && (() => download(`${stem}_statistics.json`, statistics.file))],
    [
      'Model Explorer overlay',
      validation && (() => downloadJson(`${stem}_overlay.json`, toModelExplorer(validation))),
    ],
  ];
  return (
    <Card
      title="Files of this run"
      hint="Each is JSON."
      actions={files.map(
        ([label, save]) =>
          save && (
            <Button icon="download" onClick={save}>
              {label}
            </Button>
          ),
      )}
    />
  );
}
