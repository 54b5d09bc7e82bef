import { suggestAlignments } from 'bitpress';
import { plural } from '../../lib/format';
import { useAsync } from '../../lib/use-async';
import type { OpenModel } from '../../state/models';
import { Switch } from '../../ui/switch';

const MOST_NAMED = 3;

export function AlignmentOffer({ model }: { model: OpenModel }) {
  const crosses = model.setup.isOneModel && model.inspection.signatures.length > 1;
  const { value: groups } = useAsync(() => (crosses ? suggestAlignments(model.file) : []), [model]);
  if (!groups?.length) return null;
  const names = [...new Set(groups.flatMap((group) => Object.values(group).flat()))];
  const more =
    names.length > MOST_NAMED ? ` and ${plural(names.length - MOST_NAMED, 'other')}` : '';
  return (
    <Switch
      label="Align across signatures"
      hint={`One scale everywhere, as a KV cache needs, for ${names.slice(0, MOST_NAMED).join(', ')}${more}.`}
      checked={model.setup.tuning.value.align ?? false}
      onChange={(on) => model.setup.tune({ align: on || undefined })}
    />
  );
}
