import type { Box } from 'bitpress';
import { formatPercent } from '../../lib/format';
import { clamp } from '../../lib/numbers';
import type { Picture } from '../../lib/pictures';
import { Preview } from '../data/preview';

/** More labels would hide the picture. A box that the other model lacks has one in any case. */
const MOST_LABELLED = 6;

interface Props {
  label: string;
  picture: Picture;
  boxes: Box[];
  inPixels: boolean;
  names?: string[];
  /** What a box is called that the other model lacks. */
  unmatched: string;
}

export function BoxesPicture({ label, picture, boxes, inPixels, names, unmatched }: Props) {
  const [width, height] = inPixels ? [picture.width, picture.height] : [1, 1];
  const margin = (share: number) => formatPercent(clamp(share, 0, 1));
  const insetOf = ({ top, right, bottom, left }: Box) =>
    [top / height, 1 - right / width, 1 - bottom / height, left / width].map(margin).join(' ');
  return (
    <div class="boxes-picture">
      <Preview image={{ ...picture, origin: 'The input' }} />
      <ul aria-label={label}>
        {boxes.map((box, rank) => {
          const name = names?.[box.classIndex] ?? `Class ${box.classIndex}`;
          const text = `${box.matched ? '' : `${unmatched}: `}${name} ${box.score.toFixed(2)}`;
          return (
            <li class={box.matched ? '' : 'unmatched'} style={{ inset: insetOf(box) }} title={text}>
              <span class={box.matched && rank >= MOST_LABELLED ? 'unseen' : ''}>{text}</span>
            </li>
          );
        })}
      </ul>
    </div>
  );
}
