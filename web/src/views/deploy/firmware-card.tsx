import { exportFirmware, type Firmware } from 'bitpress';
import { keptState } from '../../lib/kept-state';
import { isBusy, startJob } from '../../state/jobs';
import { isWithheld, type OpenModel } from '../../state/models';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Switch } from '../../ui/switch';
import { TextField } from '../../ui/text-field';
import { FirmwareFiles } from './firmware-files';

const DEFAULT_NAME = 'model';

const useOptions = keptState({ name: '', strip: true, force: false });
const useFirmware = keptState<{ options: object; firmware: Firmware } | undefined>(undefined);

export function FirmwareCard({ model }: { model: OpenModel }) {
  const { file } = model;
  const withheld = isWithheld(model);
  const [options, setOptions] = useOptions(file);
  const [made, setMade] = useFirmware(file);
  const firmware = made?.options === options && !withheld ? made.firmware : undefined;
  const change = (part: Partial<typeof options>) => setOptions({ ...options, ...part });
  const name = options.name.trim() || DEFAULT_NAME;
  const generate = () =>
    startJob(
      { title: 'Generating C source', failure: 'No firmware files were made', file },
      async (controls) =>
        setMade({
          options,
          firmware: await exportFirmware(file, { ...options, name, ...controls }),
        }),
    );
  return (
    <Card
      title="Hand-over to firmware"
      hint="The model as a C array, its op resolver, its scaling and the arena that it needs."
      actions={
        <Button icon="chip" disabled={isBusy.value || withheld} onClick={generate}>
          Generate C source
        </Button>
      }
    >
      <div class="columns loose thirds">
        <TextField
          label="Name in C"
          placeholder={DEFAULT_NAME}
          value={options.name}
          onChange={(text) => change({ name: text })}
        />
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
      {withheld && <Notice tone="error">This result was refused. Results says why.</Notice>}
      {firmware && <FirmwareFiles firmware={firmware} name={name} />}
    </Card>
  );
}
