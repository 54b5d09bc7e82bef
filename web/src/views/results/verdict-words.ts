// The core gives the verdict. These are only the page's words for it.
import type { Basis } from 'bitpress';
import { plural } from '../../lib/format';
import { formatSnr } from '../../lib/quality';
import { isRefused, type Result } from '../../state/models';

const NOUNS: Record<Basis, string> = {
  'held-out': 'held-out sample',
  given: 'sample',
  calibration: 'calibration sample',
  random: 'random sample',
  synthetic: 'synthetic input',
  none: 'sample',
};

const NOT_RUN = 'It was not run, so its accuracy is unknown.';

export const STATUSES = {
  pass: { title: 'Does the same job', brief: 'Passed', color: 'good', icon: 'check' },
  fail: { title: 'Refused', brief: 'Refused', color: 'poor', icon: 'alert' },
  unproven: { title: 'Not proven', brief: 'Not proven', color: 'float', icon: 'info' },
} as const;

export const statusOf = (model: Result) =>
  STATUSES[isRefused(model) ? 'fail' : (model.verdict?.status ?? 'unproven')];

/** Such as "30 held-out samples". Undefined for a result that was not run. */
export const basisOf = ({ verdict }: Result) =>
  verdict && verdict.basis !== 'none' ? plural(verdict.samples, NOUNS[verdict.basis]) : undefined;

/** The figure of a check that found no fault. A fault is the summary itself. */
export function runtimeFindingOf({ runtime }: Result): string | undefined {
  if (runtime?.status !== 'pass' || runtime.snrDb === undefined) return undefined;
  const basis = plural(runtime.samples ?? 0, NOUNS[runtime.synthetic ? 'synthetic' : 'given']);
  return `LiteRT ran both models in this browser: ${formatSnr(runtime.snrDb)} on ${basis}. Speed on a device can differ widely.`;
}

export function headlineOf({ verdict, runtime }: Result): string {
  if (runtime?.status === 'fail' && verdict?.status !== 'fail')
    return 'Does not run correctly on LiteRT.';
  return verdict?.headline ?? NOT_RUN;
}

export function summaryOf({ verdict, runtime }: Result): string {
  if (runtime?.status === 'fail' && verdict?.status !== 'fail') return runtime.summary;
  return verdict?.summary ?? NOT_RUN;
}
