import { formatSnr, gradeOf, OUTPUT_BOUNDS } from '../lib/quality';
import { Badge } from './badge';

export function Snr({ db, bounds = OUTPUT_BOUNDS }: { db: number; bounds?: typeof OUTPUT_BOUNDS }) {
  return <Badge color={gradeOf(db, bounds)}>{formatSnr(db)}</Badge>;
}
