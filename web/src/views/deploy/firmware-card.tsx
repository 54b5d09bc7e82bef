import { exportFirmware, type FirmwareOptions } from 'bitpress';
import { useState } from 'preact/hooks';
import { useAsync } from '../../lib/use-async';
import { isBusy, startJob } from '../../state/jobs';
import type { OpenModel } from '../../state/models';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Switch } from '../../ui/switch';
import { TextField } from '../../ui/text-field';
import { FirmwareFiles } from './firmware-files';

export function FirmwareCard({ model }: { model: OpenModel }) {
  const [options, setOptions] = useState({ name: 'model', strip: true, force: false });
  const [asked, setAsked] = useState<FirmwareOptions>();
  const { value: firmware } = useAsync(
    () =>
      asked &&
      startJob(
        { title: 'Generating C source', failure: 'No firmware files were made' },
        (controls) => exportFirmware(model.file, { ...asked, ...controls }),
      ),
    [asked],
  );
  function change(part: Partial<typeof options>) {
    setOptions({ ...options, ...part });
    setAsked(undefined);
  }
  return (
    <Card
      title="Hand-over to firmware"
      hint="The model as a C array, its op resolver, its scaling and the arena that it needs."
      actions={
        <Button icon="chip" disabled={isBusy.value} onClick={() => setAsked({ ...options })}>
          Generate C source
        </Button>
      }
    >
      <div class="columns loose thirds">
        <TextField label="Name in C" value={options.name} onChange={(name) => change({ name })} />
        <Switch
          label="Strip names"
          hint="And all else that a device never reads."
          checked={options.strip}
          onChange={(strip) => change({ strip })}
        />
        <Switch
          label="Own kernels"
          hint="Exports what stock kernels cannot run."
          checked={options.force}
          onChange={(force) => change({ force })}
        />
      </div>
      {firmware && <FirmwareFiles firmware={firmware} name={options.name} />}
    </Card>
  );
}
