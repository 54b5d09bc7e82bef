// Node 20 keeps relaxed SIMD behind a flag. With it the command is quicker, and writes the bytes that
// the page does. The flag holds for the whole process, workers included, so the module never sets it.
import { setFlagsFromString } from 'node:v8';

if (process.versions.node.startsWith('20.')) setFlagsFromString('--experimental-wasm-relaxed-simd');
