import { isResult, resultsOf, type OpenModel, type Result } from '../../state/models';
import { Card } from '../../ui/card';
import { AutoCard } from './auto-card';
import { CompressionCard } from './compression-card';
import { ContinuationsCard } from './continuations-card';
import { CurveCard } from './curve-card';
import { DifferencesCard } from './differences-card';
import { ErrorCard } from './error-card';
import { FilesCard } from './files-card';
import { FloatLayersCard } from './float-layers-card';
import { MeasurementsCard } from './measurements-card';
import { NoResult } from './no-result';
import { OutputsCard } from './outputs-card';
import { PortsCard } from './ports-card';
import { RunsCard } from './runs-card';
import { SectionsCard } from './sections-card';
import { SizeCard } from './size-card';
import { SlowOps } from './slow-ops';
import { SummaryCard } from './summary-card';
import { TranscriptsCard } from './transcripts-card';
import { TrialsCard } from './trials-card';
import { WarningsCard } from './warnings-card';
import { WorstLayersCard } from './worst-layers-card';

function LanguageResult({ model }: { model: Result }) {
  const { auto, search } = model.run?.report ?? {};
  return (
    <div class="page" key={model.label}>
      <SummaryCard model={model} />
      <ContinuationsCard model={model} />
      <MeasurementsCard model={model} />
      <WarningsCard model={model} />
      {resultsOf(model).length > 1 && <RunsCard of={model} />}
      {auto && <AutoCard auto={auto} />}
      {search && search.trials.length > 0 && <TrialsCard trials={search.trials} />}
      <FilesCard model={model} />
    </div>
  );
}

export function ResultsView({ model }: { model: OpenModel }) {
  if (!isResult(model)) return <NoResult model={model} />;
  if (model.setup.isLanguageModel) return <LanguageResult model={model} />;
  const { run, samples, validation, verdict, compression } = model;
  const tensors = validation?.tensors.length ? validation.tensors : undefined;
  return (
    <div class="page" key={model.label}>
      <SummaryCard model={model} />
      {samples && verdict?.transcripts && (
        <TranscriptsCard transcripts={verdict.transcripts} files={samples.data.files} />
      )}
      {model.setup.isOneModel &&
        samples &&
        verdict &&
        !verdict.transcripts &&
        verdict.worstSamples.length > 0 && (
          <DifferencesCard key={verdict} model={model} samples={samples} verdict={verdict} />
        )}
      <MeasurementsCard model={model} />
      <WarningsCard model={model} />
      {run && run.report.slowOps.length > 0 && (
        <Card title="Slower than it could be">
          <SlowOps ops={run.report.slowOps} runtime={run.request.target.runtime} />
        </Card>
      )}
      {run?.report.sections && <SectionsCard sections={run.report.sections} />}
      {resultsOf(model).length > 1 && <RunsCard of={model} />}
      {compression && <CompressionCard compression={compression} />}
      <div class="columns">
        {tensors && <ErrorCard model={model} tensors={tensors} />}
        {run && model.setup.isOneModel && <SizeCard layers={run.report.layers} />}
      </div>
      <div class="columns">
        {tensors && <WorstLayersCard model={model} tensors={tensors} />}
        {model.setup.isOneModel && <PortsCard model={model} />}
      </div>
      {run?.report.auto && <AutoCard auto={run.report.auto} />}
      {run && model.setup.isOneModel && <CurveCard model={model} run={run} />}
      {validation && <OutputsCard outputs={validation.outputs} verdict={verdict} />}
      {run && <FloatLayersCard layers={run.report.layers} />}
      <FilesCard model={model} />
    </div>
  );
}
