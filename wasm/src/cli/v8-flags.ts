// Gives Node 20 two defaults of later releases. Flags hold for the whole process, workers included,
// so the module never sets them.
import { setFlagsFromString } from 'node:v8';

if (process.versions.node.startsWith('20.')) {
  // The command is then quicker, and writes the bytes that the page does.
  setFlagsFromString('--experimental-wasm-relaxed-simd');
  // Optimizing code that is barely warm takes a core from the engine's threads.
  setFlagsFromString('--wasm-tiering-budget=13000000');
}
