// One thread of an engine's pool (core/base/thread_pool.h). It runs Emscripten's own start-up code
// for a pthread, and stays in C++ from then on.
import createRelaxed from '#engine/relaxed';
import createSimd from '#engine/simd';
import type { ToPoolThread } from '../engine/protocol.js';

/** The globals of a Worker through which that code talks. */
interface PthreadScope {
  name: string;
  onmessage: ((event: { data: unknown }) => void) | null;
  postMessage(): void;
}

/** Returns the thread's message handler. `imports` are for wasm/bindings/threads.js. */
export function servePoolThread(imports: object = {}): (message: ToPoolThread) => void {
  const scope = globalThis as unknown as PthreadScope;
  let receive: PthreadScope['onmessage'] = null;
  return ({ build, message }) => {
    if (!receive) {
      // The name says that this is a pthread. Its replies are dropped, as nothing waits for them.
      Object.defineProperty(scope, 'name', { value: 'em-pthread' });
      scope.postMessage = () => {};
      // The handler changes while the thread starts, and must get the messages only from here.
      Object.defineProperty(scope, 'onmessage', {
        get: () => receive,
        set: (handler) => (receive = handler),
      });
      void (build === 'relaxed' ? createRelaxed : createSimd)(imports);
    }
    scope.onmessage?.({ data: message });
  };
}
