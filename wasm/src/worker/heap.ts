const PAGE_BYTES = 2 ** 16;

/** As wasm/engine.cmake declares them. */
const HEAP_BYTES = { initial: 2 ** 24, most: 2 ** 32 };

/**
 * The engine's memory, and the size that it can grow to. Any page may make shared memory; only
 * handing it to another thread needs cross-origin isolation. Shared memory reserves its largest size
 * at once, which a phone may refuse, so this asks for less until it is granted.
 */
export function createHeap(): { memory: WebAssembly.Memory; mostBytes: number } {
  for (let mostBytes = HEAP_BYTES.most; ; mostBytes /= 2) {
    const pages = { initial: HEAP_BYTES.initial / PAGE_BYTES, maximum: mostBytes / PAGE_BYTES };
    try {
      return { memory: new WebAssembly.Memory({ ...pages, shared: true }), mostBytes };
    } catch (error) {
      if (!(error instanceof RangeError) || mostBytes === HEAP_BYTES.initial) throw error;
    }
  }
}
