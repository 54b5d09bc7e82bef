// An Emscripten library: the JavaScript that the engine's threads call.
/* global addToLibrary, LibraryManager, Module, PThread, wasmMemory */

addToLibrary({
  // Emscripten would nest a Worker in the engine's own. The engine is blocked while its threads
  // run, so it could neither start that Worker nor hear of its crash. The caller's thread does both.
  $PThread: {
    ...LibraryManager.library.$PThread,
    allocateUnusedWorker() {
      PThread.unusedWorkers.push(Module['newThread']());
    },
  },

  read_descriptor: (descriptor, offset, into, size) => {
    try {
      const bytes = new Uint8Array(wasmMemory.buffer, into >>> 0, size >>> 0);
      Module['readDescriptor'](descriptor, offset, bytes);
      return true;
    } catch {
      return false;
    }
  },
});
