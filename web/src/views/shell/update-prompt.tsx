import { isBusy } from '../../state/jobs';
import { models } from '../../state/models';
import { applyUpdate } from '../../state/offline';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';

export function UpdatePrompt() {
  const apply = applyUpdate.value;
  if (!apply) return null;
  const holdsWork = models.value.length > 0;
  const reload = () => {
    // The button has asked already, so the browser need not.
    models.value = [];
    apply();
  };
  return (
    <Notice tone="info" title="A new version is ready">
      {holdsWork && 'It starts with your next visit. Reloading now closes your models and results.'}
      <div class="row">
        <Button size="small" disabled={isBusy.value} onClick={reload}>
          {holdsWork ? 'Close my work and reload' : 'Reload'}
        </Button>
        <Button size="small" kind="quiet" onClick={() => (applyUpdate.value = undefined)}>
          Later
        </Button>
      </div>
    </Notice>
  );
}
