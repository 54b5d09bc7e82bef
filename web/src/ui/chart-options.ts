import uPlot from 'uplot';
import { canvasFont, resolveColor, translucent } from '../lib/colors';
import { formatNumber } from '../lib/format';

export interface ChartSeries {
  label: string;
  /** A colour token. */
  color: string;
  shape: 'bars' | 'area' | 'line' | 'points' | 'dots' | 'rings';
  values: (number | null)[];
}

/** Dashed lines across the plot. */
export interface ChartMarks {
  label: string;
  at: number[];
  /** The scale that `at` is on; x by default. */
  scale?: 'x' | 'y';
  /** A colour token; that of the text by default. */
  color?: string;
}

export interface ChartData {
  /** Ascending. */
  x: number[];
  series: ChartSeries[];
  marks?: ChartMarks[];
  /** The x values count things, such as layers. */
  ordinal?: boolean;
  formatX?: (value: number) => string;
  formatY?: (value: number) => string;
}

const WHOLE_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 5e4, 1e5, 1e6];
const shortNumber = (value: number) => formatNumber(value, 3);

function seriesOptions({ shape, color: token }: ChartSeries): uPlot.Series {
  const stroke = resolveColor(token);
  const points = { show: false };
  if (shape === 'bars') {
    return { fill: stroke, width: 0, points, paths: uPlot.paths.bars?.({ size: [0.75, 28] }) };
  }
  if (shape === 'area') return { stroke, fill: translucent(stroke, 0.18), width: 1.5, points };
  if (shape === 'line') return { stroke, width: 1.5, spanGaps: true, points };
  if (shape === 'dots' || shape === 'rings') {
    const fill = shape === 'dots' ? stroke : resolveColor('surface');
    return { stroke, paths: () => null, points: { show: true, size: 8, width: 1.5, fill } };
  }
  return { stroke, width: 2, spanGaps: true, points: { show: true, size: 9, fill: stroke } };
}

function axis(format: (value: number) => string): uPlot.Axis {
  return {
    stroke: resolveColor('muted'),
    font: canvasFont(11),
    ticks: { show: false },
    grid: { stroke: resolveColor('line'), width: 1 },
    values: (_plot, splits) => splits.map((split) => format(split)),
  };
}

function drawMarks(plot: uPlot, { at, scale = 'x', color = 'text' }: ChartMarks) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.strokeStyle = resolveColor(color);
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([4, 3].map((length) => length * devicePixelRatio));
  ctx.beginPath();
  for (const mark of at) {
    const place = Math.round(plot.valToPos(mark, scale, true));
    if (scale === 'x') {
      ctx.moveTo(place, bbox.top);
      ctx.lineTo(place, bbox.top + bbox.height);
    } else {
      ctx.moveTo(bbox.left, place);
      ctx.lineTo(bbox.left + bbox.width, place);
    }
  }
  ctx.stroke();
  ctx.restore();
}

const isScattered = ({ series }: ChartData) =>
  series.every(({ shape }) => shape === 'dots' || shape === 'rings');

/** The index under the pointer. Scattered points may share an x, so their height counts too. */
export function pointedIndex(plot: uPlot, data: ChartData): number | undefined {
  const { idx, left = -1, top = -1 } = plot.cursor;
  if (!isScattered(data) || left < 0) return idx ?? undefined;
  const distances = data.x.map((x, at) => {
    const y = data.series.find(({ values }) => values[at] !== null)?.values[at] ?? Infinity;
    return Math.hypot(plot.valToPos(x, 'x') - left, plot.valToPos(y, 'y') - top);
  });
  return distances.indexOf(Math.min(...distances));
}

export function chartOptions(data: ChartData): Omit<uPlot.Options, 'width' | 'height'> {
  const { series, ordinal, formatX = shortNumber, formatY = shortNumber } = data;
  const marks = data.marks ?? [];
  const marksOn = (wanted: 'x' | 'y') =>
    marks.flatMap(({ at, scale = 'x' }) => (scale === wanted ? at : []));
  const withMarks = (scale: 'x' | 'y', low: number, high: number) =>
    [Math.min(low, ...marksOn(scale)), Math.max(high, ...marksOn(scale))] as const;
  const standsOnZero = series.some(({ shape }) => shape === 'bars');
  const pad = (low: number, high: number): uPlot.Range.MinMax => {
    const margin = ordinal ? 0.6 : (high - low || Math.abs(low) || 1) * 0.04;
    return [low - margin, high + margin];
  };
  return {
    legend: { show: false },
    padding: [8, 14, 0, 0],
    cursor: {
      y: false,
      points: { show: !standsOnZero },
      ...(isScattered(data) && {
        x: false,
        dataIdx: (plot, _series, nearest) => pointedIndex(plot, data) ?? nearest,
      }),
    },
    scales: {
      x: {
        time: false,
        range: (_plot, low, high) => pad(...withMarks('x', low, high)),
      },
      y: standsOnZero
        ? { range: (_plot, low, high) => [Math.min(0, low), Math.max(0, high) * 1.08 || 1] }
        : { range: (_plot, low, high) => uPlot.rangeNum(...withMarks('y', low, high), 0.1, true) },
    },
    axes: [
      {
        ...axis(formatX),
        size: 26,
        space: 64,
        grid: { show: false },
        ...(ordinal && { incrs: WHOLE_STEPS }),
      },
      { ...axis(formatY), size: 54, space: 22 },
    ],
    series: [{}, ...series.map(seriesOptions)],
    hooks: { draw: marks.map((own) => (plot: uPlot) => drawMarks(plot, own)) },
  };
}
