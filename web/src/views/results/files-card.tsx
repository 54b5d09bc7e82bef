import { toModelExplorer } from 'bitpress';
import { download, downloadJson } from '../../lib/download';
import { withoutExtension } from '../../lib/file-names';
import type { Result, Run } from '../../state/models';
import { startCalibration } from '../../state/statistics';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';

export function FilesCard({ model }: { model: Result }) {
  const { run, compression, validation, fileName, setup } = model;
  const stem = withoutExtension(fileName);
  const report = (run ?? compression)?.report ?? validation;
  const hasRanges =
    setup.isOneModel && !setup.isLanguageModel && (run?.statistics ?? run?.request.samples);
  // A recipe that needed none, or `auto`, left none behind.
  async function saveStatistics({ request, statistics: used }: Run) {
    const statistics =
      used ?? (request.samples && (await startCalibration(setup, request, request.samples)));
    if (statistics) download(`${stem}_statistics.json`, statistics.file);
  }
  if (!report) return null;
  const files: [string, (() => void) | false | undefined][] = [
    ['Report', () => downloadJson(`${stem}_report.json`, report)],
    [
      'Recipe',
      run && run.rules !== 'auto' && (() => downloadJson(`${stem}_recipe.json`, run.rules)),
    ],
    ['Statistics', run && hasRanges && (() => saveStatistics(run))],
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
