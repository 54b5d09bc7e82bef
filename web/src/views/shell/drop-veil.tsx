import { useLayoutEffect, useState } from 'preact/hooks';
import { openDropped } from '../../state/intake';
import { Empty } from '../../ui/empty';

/** Makes the whole window a drop target. */
export function DropVeil() {
  // Each element that the pointer crosses sends its own enter and leave.
  const [depth, setDepth] = useState(0);

  useLayoutEffect(() => {
    const listening = new AbortController();
    const on = (
      type: `drag${'enter' | 'leave' | 'over'}` | 'drop',
      act?: (files: DataTransfer) => void,
    ) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        act?.(event.dataTransfer);
      };
      addEventListener(type, listener, { signal: listening.signal });
    };
    on('dragenter', () => setDepth((before) => before + 1));
    on('dragleave', () => setDepth((before) => Math.max(0, before - 1)));
    on('dragover');
    on('drop', (transfer) => {
      setDepth(0);
      void openDropped(transfer);
    });
    return () => listening.abort();
  }, []);

  if (depth === 0) return null;
  return (
    <div class="drop-veil">
      <Empty icon="upload" title="Drop to open" text="A model, samples, a recipe or statistics." />
    </div>
  );
}
