import type { Picture } from '../../lib/pictures';
import { Preview } from '../data/preview';

interface Props {
  label: string;
  output: Picture;
  /** The input, if the output is a mask to lay over it. */
  under?: Picture;
}

export function OutputPicture({ label, output, under }: Props) {
  return (
    <div class="output-picture">
      {under && <Preview image={{ ...under, origin: 'The input' }} />}
      <Preview image={{ ...output, origin: label }} />
    </div>
  );
}
