import { colorOfType } from '../lib/operators';
import { Badge } from './badge';

export function TypeBadge({ type }: { type: string }) {
  return <Badge color={colorOfType(type)}>{type}</Badge>;
}
