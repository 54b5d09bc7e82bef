import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import { useSize } from '../lib/use-size';
import { theme } from '../lib/settings';
import { Badge } from './badge';
import { chartOptions, pointedIndex, type ChartData } from './chart-options';

interface Props {
  label: string;
  /** The chart is built anew for each new object: memoize it. */
  data: ChartData;
  height?: number;
  /** The text for the point under the pointer. */
  describe: (index: number) => string;
  onPick?: (index: number) => void;
}

/** A drag zooms in and a double click zooms out. */
export function Chart({ label, data, height = 180, describe, onPick }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const { width } = useSize(host);
  const [hovered, setHovered] = useState<number>();
  const plot = useRef<uPlot>(undefined);

  useEffect(() => () => plot.current?.destroy(), []);
  useEffect(() => {
    // A task for each chart, since several at once would stall the page.
    const timer = setTimeout(() => {
      if (!host.current || width === 0) return;
      const options = chartOptions(data);
      const setCursor = [(own: uPlot) => setHovered(pointedIndex(own, data))];
      plot.current?.destroy();
      plot.current = new uPlot(
        { ...options, width, height, hooks: { ...options.hooks, setCursor } },
        [data.x, ...data.series.map(({ values }) => values)],
        host.current,
      );
    });
    return () => clearTimeout(timer);
  }, [data, width, height, theme.value]);

  const pointed = hovered !== undefined && hovered < data.x.length ? hovered : undefined;
  return (
    <figure class={`chart ${onPick ? 'pickable' : ''}`}>
      <div
        ref={host}
        role="img"
        aria-label={label}
        style={{ height: `${height}px` }}
        onClick={() => pointed !== undefined && onPick?.(pointed)}
      />
      <figcaption>
        {pointed === undefined
          ? data.series.map(({ label, color }) => <Badge color={color}>{label}</Badge>)
          : describe(pointed)}
        {pointed === undefined &&
          data.marks?.map(({ label, color = 'text' }) => (
            <span class="badge mark" style={{ '--mark': `var(--${color})` }}>
              {label}
            </span>
          ))}
      </figcaption>
    </figure>
  );
}
