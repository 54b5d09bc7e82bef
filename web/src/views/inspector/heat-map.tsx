import { useEffect, useMemo, useRef } from 'preact/hooks';
import { channelsOf, resolveColor } from '../../lib/colors';
import { formatCount, formatNumber } from '../../lib/format';
import { clamp, product } from '../../lib/numbers';
import { theme } from '../../lib/settings';
import { stridesOf, widestAxes } from './slicing';

const MOST_COLUMNS = 336;
const MOST_ROWS = 150;

interface Props {
  shape: number[];
  /** The flat index of `values[0]`. */
  start: number;
  values: ArrayLike<number>;
  onPick: (flat: number) => void;
}

/** One row a channel. Where values share a pixel the largest wins, so outliers always show. */
function reduce({ shape, start, values }: Omit<Props, 'onPick'>) {
  const stride = stridesOf(shape)[widestAxes(shape).rows];
  const columns = stride > 1 ? stride : values.length;
  const lead = start % columns;
  const rows = Math.ceil((lead + values.length) / columns);
  const [width, height] = [Math.min(columns, MOST_COLUMNS), Math.min(rows, MOST_ROWS)];
  const cells = new Float32Array(width * height);
  const sources = new Uint32Array(cells.length);
  let peak = 0;
  for (let index = 0; index < values.length; index++) {
    const y = Math.floor((Math.floor((lead + index) / columns) * height) / rows);
    const cell = y * width + Math.floor((((lead + index) % columns) * width) / columns);
    const size = Math.abs(values[index]);
    if (!Number.isFinite(size) || size < Math.abs(cells[cell])) continue;
    cells[cell] = values[index];
    sources[cell] = index;
    peak = Math.max(peak, size);
  }
  return { width, height, cells, sources, peak };
}

function paint({ width, height, cells, peak }: ReturnType<typeof reduce>): ImageData {
  const [negative, zero, positive] = ['accent', 'sunken', 'int4'].map(resolveColor).map(channelsOf);
  const image = new ImageData(width, height);
  cells.forEach((value, cell) => {
    const strength = peak && Math.abs(value) / peak;
    const color = (value < 0 ? negative : positive).map(
      (level, channel) => zero[channel] + (level - zero[channel]) * strength,
    );
    image.data.set([...color, 255], cell * 4);
  });
  return image;
}

export function HeatMap({ onPick, ...window }: Props) {
  const { shape, start, values } = window;
  const canvas = useRef<HTMLCanvasElement>(null);
  const map = useMemo(() => reduce(window), [values]);
  useEffect(
    () => canvas.current?.getContext('2d')?.putImageData(paint(map), 0, 0),
    [map, theme.value],
  );

  function pick({ offsetX, offsetY, currentTarget }: MouseEvent) {
    const { clientWidth, clientHeight } = currentTarget as Element;
    const cellAt = (share: number, count: number) => clamp(Math.floor(share * count), 0, count - 1);
    const [x, y] = [
      cellAt(offsetX / clientWidth, map.width),
      cellAt(offsetY / clientHeight, map.height),
    ];
    onPick(start + map.sources[y * map.width + x]);
  }

  return (
    <figure class={`heat-map ${map.height === 1 ? 'strip' : ''}`}>
      <canvas
        ref={canvas}
        width={map.width}
        height={map.height}
        role="img"
        aria-label="Heat map"
        onClick={pick}
      />
      <figcaption>
        {formatNumber(-map.peak, 3)}
        <i />
        {formatNumber(map.peak, 3)}
      </figcaption>
      {values.length < product(shape) && (
        <small>
          Elements {formatCount(start)} to {formatCount(start + values.length - 1)}. The map follows
          the grid.
        </small>
      )}
    </figure>
  );
}
