import { signal } from '@preact/signals';
import { registerSW } from 'virtual:pwa-register';
import { watchFirstVisit } from '../offline/isolation';
import { KEEP_LITERT } from '../offline/messages';

export const worksOffline = signal(false);

/** Present while a newer version waits. Nothing else reloads a page that holds work. */
export const applyUpdate = signal<() => void>();

export function registerServiceWorker(holdsWork: () => boolean): void {
  const gainsFromReload = watchFirstVisit();
  const activateWaiting = registerSW({
    onNeedRefresh() {
      applyUpdate.value = () => {
        navigator.serviceWorker.oncontrollerchange = () => location.reload();
        void activateWaiting();
      };
    },
    // Another tab took the update. This one may hold work, so it waits to be asked.
    onNeedReload() {
      applyUpdate.value = () => location.reload();
    },
  });
  // Absent on a page that is served without TLS.
  void navigator.serviceWorker?.ready.then(({ active }) => {
    if (gainsFromReload() && !holdsWork()) return location.reload();
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data: isKept }) => (worksOffline.value = isKept);
    active?.postMessage({ type: KEEP_LITERT }, [port2]);
  });
}
