import type { Warning } from 'bitpress';
import { gradeOf, OUTPUT_BOUNDS, type Grade } from '../../lib/quality';
import { isRandom } from '../../state/data';
import type { Result } from '../../state/models';

const NOTICEABLE_ACCURACY_LOSS = 0.02;

const VERDICTS: Record<Grade, { title: string; advice: string }> = {
  good: {
    title: 'Close to the original',
    advice: 'Every output follows the original model closely.',
  },
  fair: {
    title: 'Noticeably different',
    advice:
      'Try it on your task first. Best quality, or keeping the worst layers wider, brings it closer.',
  },
  poor: {
    title: 'Far from the original',
    advice:
      'Do not ship this. Switch on best quality, keep the worst layers wider, or choose a wider recipe.',
  },
};

export const warningsOf = ({ run, compression }: Result): Warning[] =>
  run?.report.warnings ?? compression?.warnings ?? [];

export function verdictOf({ validation, run }: Result) {
  if (!validation) {
    const advice = 'It was not run, so its accuracy is unknown. Add samples to measure it.';
    return { grade: 'other', title: 'Not measured', advice };
  }
  if (validation.outputs.every(({ silent }) => silent)) {
    const advice =
      'The original gives only zeros on these samples, so they prove nothing. Add others.';
    return { grade: 'other', title: 'Not measured', advice };
  }
  let grade = gradeOf(validation.worstSnrDb, OUTPUT_BOUNDS);
  const { reference = 0, quantized = 0 } = validation.accuracy ?? {};
  if (grade === 'good' && reference - quantized > NOTICEABLE_ACCURACY_LOSS) grade = 'fair';
  if (grade === 'good' && isRandom(run?.request.data)) {
    const advice =
      'It follows the original on noise, which says little about real inputs. Add samples.';
    return { grade: 'other', title: 'Measured on random data only', advice };
  }
  return { grade, ...VERDICTS[grade] };
}
