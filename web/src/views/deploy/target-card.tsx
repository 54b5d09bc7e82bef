import { checkTarget, type TargetProblem } from 'bitpress';
import { RUNTIME_NAMES } from '../../lib/describe';
import { plural } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import { inPageWords } from '../../lib/wording';
import type { OpenModel } from '../../state/models';
import { reveal } from '../../state/selection';
import { Card } from '../../ui/card';
import { Loaded } from '../../ui/loaded';
import { Notice } from '../../ui/notice';
import { SlowOps } from '../results/slow-ops';
import { DeviceChoice } from '../setup/device-choice';
import { TargetOptions } from './target-options';

function subjectOf({ subject, name, subgraph = 0, op, tensor }: TargetProblem) {
  const index = op ?? tensor;
  if (index === undefined) return <strong>{subject}</strong>;
  const kind = op === undefined ? 'tensor' : 'op';
  return (
    <button
      type="button"
      class="link"
      title={name}
      onClick={() => reveal({ kind, index }, subgraph)}
    >
      {subject}
    </button>
  );
}

/** One entry for each cause, however many ops share it. */
function problemList(problems: TargetProblem[]) {
  const groups = Map.groupBy(problems, ({ reason, remedy }) => reason + remedy);
  return [...groups.values()].map(([first, ...others]) => (
    <li>
      <div>
        {subjectOf(first)} {others.length > 0 && <small>and {others.length} more</small>}
      </div>
      {first.reason}
      <span class="hint">{inPageWords(first.remedy)}</span>
    </li>
  ));
}

export function TargetCard({ model }: { model: OpenModel }) {
  const profile = model.setup.target.value;
  const outcome = useAsync(() => checkTarget(model.file, profile), [model, profile]);
  return (
    <Card
      title="Will it run?"
      hint={`Checks ${model.label}. The target also steers the next quantization.`}
      actions={<DeviceChoice label="Device" setup={model.setup} />}
    >
      <Loaded outcome={outcome}>
        {({ runs, problems, target: { runtime = 'litert' } }) =>
          runs ? (
            <Notice tone="good" title={`Runs on ${RUNTIME_NAMES[runtime]}`} />
          ) : (
            <>
              <Notice
                tone="warning"
                title={`Does not meet this ${RUNTIME_NAMES[runtime]} target: ${plural(problems.length, 'problem')}`}
              />
              <ul class="reasons">{problemList(problems)}</ul>
            </>
          )
        }
      </Loaded>
      <SlowOps ops={outcome.value?.slowOps ?? []} runtime={outcome.value?.target.runtime} />
      <TargetOptions setup={model.setup} />
    </Card>
  );
}
