import { formatSnr, gradeOf } from '../lib/quality';
import { Badge } from './badge';

/** A layer's own SNR. */
export function Snr({ db }: { db: number }) {
  return <Badge color={gradeOf(db)}>{formatSnr(db)}</Badge>;
}
