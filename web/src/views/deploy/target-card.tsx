import { checkTarget, type TargetProblem } from 'bitpress';
import { plural } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { RUNTIMES, target } from '../../state/options';
import { reveal } from '../../state/selection';
import { Card } from '../../ui/card';
import { Loaded } from '../../ui/loaded';
import { Notice } from '../../ui/notice';
import { Segmented } from '../../ui/segmented';
import { TargetOptions } from './target-options';

function subjectOf({ subject, subgraph = 0, op, tensor }: TargetProblem) {
  const index = op ?? tensor;
  if (index === undefined) return <strong>{subject}</strong>;
  const kind = op === undefined ? 'tensor' : 'op';
  return (
    <button type="button" class="link" onClick={() => reveal({ kind, index }, subgraph)}>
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
      <span class="hint">{first.remedy}</span>
    </li>
  ));
}

export function TargetCard({ model }: { model: OpenModel }) {
  const profile = target.value;
  const outcome = useAsync(() => checkTarget(model.file, profile), [model, profile]);
  const nameOf = (runtime?: string) => RUNTIMES.find(([value]) => value === runtime)?.[1];
  return (
    <Card
      title="Will it run?"
      hint={`Checks ${model.fileName}. The target also steers the next quantization.`}
      actions={
        <Segmented
          label="Runtime"
          value={profile.runtime ?? 'litert'}
          choices={RUNTIMES}
          onChange={(runtime) => (target.value = { ...profile, runtime })}
        />
      }
    >
      <Loaded outcome={outcome}>
        {({ runs, problems, target: { runtime } }) =>
          runs ? (
            <Notice tone="good" title={`Runs on ${nameOf(runtime)}`} />
          ) : (
            <>
              <Notice
                tone="warning"
                title={`Does not meet this ${nameOf(runtime)} target: ${plural(problems.length, 'problem')}`}
              />
              <ul class="reasons">{problemList(problems)}</ul>
            </>
          )
        }
      </Loaded>
      <TargetOptions />
    </Card>
  );
}
