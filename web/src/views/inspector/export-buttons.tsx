import { toNpy, type NdArray, type TensorDetail, type TensorType } from 'bitpress';
import { download } from '../../lib/download';
import { startJob } from '../../state/jobs';
import { Button } from '../../ui/button';
import type { Subject } from './explorer';
import { readTensor } from './read-tensor';

/** The type that an inspection widens each one to that NumPy lacks. */
function widened(type: TensorType): TensorType {
  if (/^u?int[24]$/.test(type)) return type.startsWith('u') ? 'uint8' : 'int8';
  return /^b?float(8|16)/.test(type) ? 'float32' : type;
}

const save = (subject: Subject, { index, elements, name }: TensorDetail, form: 'stored' | 'real') =>
  startJob({ title: 'Exporting', failure: 'The tensor was not exported' }, async () => {
    const whole = await readTensor(subject, index, { count: elements });
    const stem = `${name.slice(-80).replace(/[^\w.-]+/g, '_') || index}_${form}`;
    const data = whole[form];
    if (Array.isArray(data)) return download(`${stem}.json`, JSON.stringify(data));
    const type = form === 'real' ? 'float32' : widened(whole.type);
    download(`${stem}.npy`, toNpy({ type, shape: whole.shape, data } as NdArray));
  });

export function ExportButtons({ detail, ...subject }: Subject & { detail: TensorDetail }) {
  const { quantization, type } = detail;
  return (
    <div class="row">
      <Button size="small" icon="download" onClick={() => save(subject, detail, 'stored')}>
        {quantization ? 'Stored .npy' : `Export ${type === 'string' ? '.json' : '.npy'}`}
      </Button>
      {quantization && (
        <Button size="small" icon="download" onClick={() => save(subject, detail, 'real')}>
          Real .npy
        </Button>
      )}
    </div>
  );
}
