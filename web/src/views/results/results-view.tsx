import { isResult, results, type OpenModel } from '../../state/models';
import { CompressionCard } from './compression-card';
import { CurveCard } from './curve-card';
import { ErrorCard } from './error-card';
import { FilesCard } from './files-card';
import { FloatLayersCard } from './float-layers-card';
import { LiteRtCard } from './litert-card';
import { NoResult } from './no-result';
import { OutputsCard } from './outputs-card';
import { PortsCard } from './ports-card';
import { RunsCard } from './runs-card';
import { SizeCard } from './size-card';
import { SummaryCard } from './summary-card';
import { WorstLayersCard } from './worst-layers-card';

export function ResultsView({ model }: { model: OpenModel }) {
  if (!isResult(model)) return <NoResult model={model} />;
  const { run, validation, compression, inspection } = model;
  const tensors = validation?.tensors.length ? validation.tensors : undefined;
  const runsInLiteRt = model.compressed.length === 0 && !inspection.container;
  return (
    <div class="page" key={model}>
      <SummaryCard model={model} />
      {results.value.length > 1 && <RunsCard />}
      {compression && <CompressionCard report={compression} />}
      <div class="columns">
        {tensors && <ErrorCard model={model} tensors={tensors} />}
        {run && !inspection.container && <SizeCard layers={run.report.layers} />}
      </div>
      <div class="columns">
        {tensors && <WorstLayersCard model={model} tensors={tensors} />}
        <PortsCard inspection={inspection} />
      </div>
      {run && !inspection.container && <CurveCard model={model} run={run} />}
      {validation && <OutputsCard outputs={validation.outputs} />}
      {run && <FloatLayersCard layers={run.report.layers} />}
      {runsInLiteRt && <LiteRtCard model={model} />}
      <FilesCard model={model} />
    </div>
  );
}
