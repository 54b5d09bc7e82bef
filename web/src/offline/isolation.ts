// Threads need a cross-origin isolated page. A static host sends no such headers, so the service
// worker adds them, and a first visit is isolated only once it has been loaded again.

/** Each shows that the user has begun something, such as choosing or dragging a file. */
const USER_EVENTS = ['pointerdown', 'keydown', 'click', 'dragenter', 'drop', 'paste', 'change'];

export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/**
 * Call at start-up. The function that it returns, for when the service worker is active, says
 * whether a reload would bring threads and lose nothing that the user has done.
 */
export function watchFirstVisit(): () => boolean {
  const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
  // A page that has had its chance, as one inside a frame has, must not reload for ever.
  const hasHadItsChance = navigator.serviceWorker?.controller || navigation?.type === 'reload';
  let isTouched = false;
  for (const type of USER_EVENTS) {
    addEventListener(type, () => (isTouched = true), { capture: true, once: true });
  }
  return () => !crossOriginIsolated && !hasHadItsChance && !isTouched && window === top;
}
