import { relaxedSimd } from 'wasm-feature-detect';
import { addPlugins, cleanupOutdatedCaches, precache, precacheAndRoute } from 'workbox-precaching';
import { registerRoute } from 'workbox-routing';
import { ISOLATION_HEADERS } from './isolation';
import { KEEP_LITERT } from './messages';

interface Entry {
  url: string;
  revision: string | null;
}

type WorkerEvent = MessageEvent<{ type: string }> & { waitUntil(work: Promise<unknown>): void };

declare const self: {
  __WB_MANIFEST: Entry[];
  registration: { scope: string };
  clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener(type: string, listener: (event: WorkerEvent) => void): void;
};

// The engine and LiteRT.js each come in two builds, of which a browser only ever loads one.
// Builds that came out the same are one file, which stays.
const BUILDS = [
  ['engine-simd', 'engine-relaxed'],
  ['litert_wasm_compat', 'litert_wasm_internal'],
];
const entries = self.__WB_MANIFEST;
const pairs = BUILDS.filter((pair) =>
  pair.every((name) => entries.some(({ url }) => url.includes(name))),
);
const without = (names: string[]) =>
  entries.filter(({ url }) => !names.some((name) => url.includes(name)));
const isLitert = ({ url }: Entry) => url.startsWith('litert/');
const needed = relaxedSimd().then((has) =>
  without(pairs.map(([plain, relaxed]) => (has ? plain : relaxed))),
);

/** The page needs the headers, and so does the script of each worker that it starts. */
function isolated(response: Response): Response {
  if (!response.ok) return response;
  const copy = new Response(response.body, response);
  for (const [name, value] of Object.entries(ISOLATION_HEADERS)) copy.headers.set(name, value);
  return copy;
}

addPlugins([{ handlerWillRespond: async ({ response }) => isolated(response) }]);

// Listeners must be added while the script runs. The probe answers right after it, before any event.
precacheAndRoute(
  without(pairs.flat()).filter((entry) => !isLitert(entry)),
  {
    // The page reads no query, so an address that has one gets the same files.
    ignoreURLParametersMatching: [/(?:)/],
  },
);
void needed.then((own) => precache(own.filter((entry) => !isLitert(entry))));
cleanupOutdatedCaches();

// LiteRT.js is several times the size of all the rest, so installing does not wait for it.
const LITERT_CACHE_PREFIX = `litert ${self.registration.scope} `;
const LITERT_CACHE =
  LITERT_CACHE_PREFIX +
  entries
    .filter(isLitert)
    .map(({ revision }) => revision)
    .join();

async function litertFile(url: string): Promise<Response> {
  const cache = await caches.open(LITERT_CACHE);
  const kept = await cache.match(url, { ignoreVary: true });
  if (kept) return kept;
  const response = await fetch(url, { cache: 'no-cache' });
  if (response.ok) await cache.put(url, response.clone());
  return response;
}

async function dropOlderLitert() {
  for (const name of await caches.keys()) {
    if (name.startsWith(LITERT_CACHE_PREFIX) && name !== LITERT_CACHE) await caches.delete(name);
  }
}

registerRoute(
  ({ url }) => url.href.startsWith(`${self.registration.scope}litert/`),
  ({ url }) => litertFile(url.href),
);

self.addEventListener('activate', (event) =>
  event.waitUntil(Promise.all([self.clients.claim(), dropOlderLitert()])),
);

self.addEventListener('message', (event) => {
  if (event.data.type === 'SKIP_WAITING') event.waitUntil(self.skipWaiting());
  if (event.data.type === KEEP_LITERT) {
    const kept = needed
      .then((own) => Promise.all(own.filter(isLitert).map(({ url }) => litertFile(url))))
      .then(
        (responses) => responses.every(({ ok }) => ok),
        () => false,
      );
    event.waitUntil(kept.then((isKept) => event.ports[0]?.postMessage(isKept)));
  }
});
