import { isEthosU, type CompressionForm } from 'bitpress';
import { useState } from 'preact/hooks';
import { FORM_NAMES, RUNTIME_NAMES } from '../../lib/describe';
import { plural } from '../../lib/format';
import { upTo } from '../../lib/numbers';
import { compressModel, decompressModel } from '../../state/derive';
import { isBusy } from '../../state/jobs';
import type { OpenModel } from '../../state/models';
import { reveal } from '../../state/selection';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { FileButton } from '../../ui/file-button';
import { Notice } from '../../ui/notice';
import { Select } from '../../ui/select';
import { Switch } from '../../ui/switch';

const TITLE = 'Look-up-table compression';
const WIDTHS = upTo(7).map(
  (n) => [n + 1, `${plural(n + 1, 'bit')}, ${2 ** (n + 1)} values`] as const,
);
const FORMS = Object.entries(FORM_NAMES) as [CompressionForm, string][];

export function CompressCard({ model }: { model: OpenModel }) {
  const [bits, setBits] = useState(4);
  const [form, setForm] = useState<CompressionForm>('decode');
  const [lossless, setLossless] = useState(false);
  const [force, setForce] = useState(false);
  const [first] = model.compressed;
  const { runtime } = model.setup.target.value;
  const target = isEthosU(runtime) ? runtime : undefined;
  // For an Ethos-U no tables are written, so neither their form nor the kernels matter.
  const options = target ? { target, lossless } : { form, lossless, force };

  if (model.compressionFault) {
    return (
      <Card title={TITLE}>
        <Notice tone="error">{model.compressionFault}</Notice>
      </Card>
    );
  }
  if (first) {
    return (
      <Card
        title={TITLE}
        hint={`This model has ${plural(model.compressed.length, 'compressed tensor')}.`}
      >
        <div class="row">
          <Button onClick={() => reveal({ kind: 'tensor', index: first.tensor }, first.subgraph)}>
            Show the tables
          </Button>
          <Button disabled={isBusy.value} onClick={() => decompressModel(model)}>
            Decompress
          </Button>
        </div>
      </Card>
    );
  }
  return (
    <Card
      title={TITLE}
      hint={
        target
          ? `Leaves few distinct weights, which Vela then compresses for the ${RUNTIME_NAMES[target]}. The file itself is no smaller.`
          : 'Saves flash on TFLite Micro, which decodes weights as it runs.'
      }
    >
      <div class="fields">
        <Select label="Index width" value={bits} choices={WIDTHS} onChange={setBits} />
        {!target && <Select label="Form" value={form} choices={FORMS} onChange={setForm} />}
      </div>
      <Switch
        label="Lossless only"
        hint="Skips tensors with too many distinct values."
        checked={lossless}
        onChange={setLossless}
      />
      {!target && (
        <Switch
          label="Own kernels"
          hint="Compresses what stock kernels cannot run."
          checked={force}
          onChange={setForce}
        />
      )}
      <div class="row">
        <Button disabled={isBusy.value} onClick={() => compressModel(model, { bits, ...options })}>
          Compress
        </Button>
        <FileButton
          kind="quiet"
          accept=".yaml,.yml"
          disabled={isBusy.value}
          onFiles={([spec]) => compressModel(model, { spec, ...options })}
        >
          By a YAML spec
        </FileButton>
      </div>
    </Card>
  );
}
