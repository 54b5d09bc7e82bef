import { clamp } from '../lib/numbers';

const [NARROWEST, WIDEST] = [48, 2000];
const KEY_STEPS: Record<string, number | undefined> = { ArrowLeft: -32, ArrowRight: 32 };

interface Props {
  title: string;
  width: number;
  onResize: (width: number) => void;
}

/** The right edge of a column's heading, which is dragged or moved with the arrow keys. */
export function ColumnResizer({ title, width, onResize }: Props) {
  const boxOf = (edge: HTMLElement) => (edge.parentElement ?? edge).getBoundingClientRect();
  const resize = (wanted: number) => onResize(Math.round(clamp(wanted, NARROWEST, WIDEST)));
  return (
    <span
      class="column-resizer"
      role="separator"
      tabIndex={0}
      aria-label={`Width of ${title}`}
      aria-orientation="vertical"
      aria-valuenow={width}
      aria-valuemin={NARROWEST}
      aria-valuemax={WIDEST}
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        if (currentTarget.hasPointerCapture(pointerId)) resize(clientX - boxOf(currentTarget).left);
      }}
      onKeyDown={(event) => {
        const step = KEY_STEPS[event.key];
        if (!step) return;
        event.preventDefault();
        resize(boxOf(event.currentTarget).width + step);
      }}
    />
  );
}
