import { isEthosU, type RuntimeName, type SlowOp } from 'bitpress';
import { plural } from '../../lib/format';
import { reveal } from '../../state/selection';
import { Notice } from '../../ui/notice';

const MOST_NAMED = 4;

export function SlowOps({ ops, runtime }: { ops: SlowOp[]; runtime: RuntimeName | undefined }) {
  if (ops.length === 0) return null;
  const groups = [...Map.groupBy(ops, ({ opName, reason }) => `${opName} ${reason}`).values()];
  const path =
    runtime === 'gpu'
      ? 'the GPU'
      : isEthosU(runtime)
        ? 'the NPU'
        : "XNNPACK, LiteRT's fast CPU library";
  return (
    <>
      <Notice tone="warning" title={`${plural(ops.length, 'op')} off the fast path`}>
        They run on plain CPU kernels and not on {path}, which can be far slower.
      </Notice>
      <ul class="reasons" aria-label="Slow ops">
        {groups.map((group) => (
          <li>
            <strong>
              {group.length > 1 && `${group.length} × `}
              {group[0].opName}
            </strong>
            <span class="hint">{group[0].reason}</span>
            <div class="row">
              {group.slice(0, MOST_NAMED).map(({ subgraph, op, name, shortName }) => (
                <button
                  type="button"
                  class="link"
                  title={name}
                  onClick={() => reveal({ kind: 'op', index: op }, subgraph)}
                >
                  {shortName || `Op ${op}`}
                </button>
              ))}
              {group.length > MOST_NAMED && <small>and {group.length - MOST_NAMED} more</small>}
            </div>
          </li>
        ))}
      </ul>
    </>
  );
}
