import type { TensorDetail } from 'bitpress';
import { colorOfType, constantBehind } from '../../lib/operators';
import { useAsync } from '../../lib/use-async';
import { rootOf } from '../../state/models';
import type { ChartData } from '../../ui/chart-options';
import { Loaded } from '../../ui/loaded';
import type { Subject } from './explorer';
import { Histogram } from './histogram';
import { readTensor } from './read-tensor';

/** The constant of the original model that a quantized one was made from. */
function readOriginal({ model, subgraph }: Subject, detail: TensorDetail) {
  const root = rootOf(model);
  const graph = root.inspection.subgraphs[subgraph.index];
  const namesake = root !== model && graph?.tensors.find(({ name }) => name === detail.name);
  const constant = namesake && constantBehind(graph, namesake);
  if (!constant || constant.type === detail.type) return undefined;
  return readTensor({ model: root, subgraph: graph }, constant.index, { count: 0 });
}

async function histogramOf(subject: Subject, detail: TensorDetail): Promise<ChartData | undefined> {
  const original = await readOriginal(subject, detail);
  const bins = original?.histogram ?? detail.histogram;
  if (!bins || !detail.statistics) return undefined;
  const { min, max, counts } = bins;
  const x = counts.map((_, bin) => min + ((bin + 0.5) * (max - min)) / counts.length);
  const own = { label: detail.type, color: colorOfType(detail.type), shape: 'bars' } as const;
  if (!original?.histogram) return { x, series: [{ ...own, values: counts }] };

  const { histogram } = await readTensor(subject, detail.index, { range: [min, max], count: 0 });
  return {
    x,
    series: [
      { ...own, values: histogram?.counts ?? [] },
      { label: `original ${original.type}`, color: 'text', shape: 'line', values: counts },
    ],
    marks: [{ label: 'clipping range', at: [detail.statistics.min, detail.statistics.max] }],
  };
}

export function WeightHistogram({ detail, ...subject }: Subject & { detail: TensorDetail }) {
  const outcome = useAsync(() => histogramOf(subject, detail), []);
  return <Loaded outcome={outcome}>{(data) => <Histogram data={data} />}</Loaded>;
}
