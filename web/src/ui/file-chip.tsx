import { Button } from './button';
import { Icon, type IconName } from './icon';

interface Props {
  icon: IconName;
  name: string;
  note: string;
  onRemove?: () => void;
}

export function FileChip({ icon, name, note, onRemove }: Props) {
  return (
    <div class="file-chip">
      <Icon name={icon} />
      <div>
        <strong class="clip" title={name}>
          {name}
        </strong>
        <small class="clip">{note}</small>
      </div>
      {onRemove && (
        <Button
          kind="quiet"
          size="small"
          icon="close"
          label={`Remove ${name}`}
          onClick={onRemove}
        />
      )}
    </div>
  );
}
