import type { Firmware } from 'bitpress';
import { strToU8, zipSync } from 'fflate';
import { useState } from 'preact/hooks';
import { download } from '../../lib/download';
import { formatBytes } from '../../lib/format';
import { Button } from '../../ui/button';
import { CodeBlock } from '../../ui/code-block';
import { Segmented } from '../../ui/segmented';
import { Stat } from '../../ui/stat';

export function FirmwareFiles({ firmware, name }: { firmware: Firmware; name: string }) {
  const { files, arena, ops, model } = firmware;
  // The array's own file is all hex, and too long to show.
  const headers = files.filter((file) => file.name.endsWith('.h'));
  const [shown, setShown] = useState(0);
  const zip = () =>
    zipSync(Object.fromEntries(files.map((file) => [file.name, strToU8(file.text)])), { level: 0 });
  return (
    <>
      <div class="stats">
        <Stat label="Flash" value={formatBytes(model.length)} note="the model's array" />
        <Stat
          label="Arena"
          value={formatBytes(arena.bytes)}
          note={`${formatBytes(arena.workingBytes)} of it activations`}
        />
        <Stat label="Kinds of op" value={String(ops.length)} note="in the resolver" />
      </div>
      <div class="row spread">
        <Segmented
          label="File"
          value={shown}
          choices={headers.map((file, index) => [index, file.name])}
          onChange={setShown}
        />
        <Button kind="primary" icon="download" onClick={() => download(`${name}.zip`, zip())}>
          Download {files.length} files
        </Button>
      </div>
      <CodeBlock label={headers[shown].name} code={headers[shown].text} />
    </>
  );
}
