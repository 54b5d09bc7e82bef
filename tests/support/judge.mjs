// Calls the Python functions in tests/judges, which wrap the official runtimes and the peer.
// Uint8Array crosses as bytes and { type, shape, data } as a NumPy array, in both directions.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const ARRAYS = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  complex64: Float32Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};
const LOG_TAIL_CHARACTERS = 2000;

const toBase64 = (view) =>
  Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString('base64');
const fromBase64 = (text) => new Uint8Array(Buffer.from(text, 'base64'));

function encode(key) {
  // Not the replacer's value, which for a Buffer has been through toJSON.
  const value = this[key];
  if (value instanceof Uint8Array) return { $bytes: toBase64(value) };
  if (ArrayBuffer.isView(value?.data) && value.shape && value.type) {
    return { $array: toBase64(value.data), type: value.type, shape: value.shape };
  }
  return value;
}

function decode(_key, value) {
  if (value?.$bytes !== undefined) return fromBase64(value.$bytes);
  if (value?.$array === undefined) return value;
  const data = new ARRAYS[value.type](fromBase64(value.$array).buffer);
  return { type: value.type, shape: value.shape, data };
}

function startServer() {
  const python = process.env.BITPRESS_PYTHON;
  if (!python) throw new Error('The judges are missing: run the tests with `npm test`.');
  const child = spawn(python, ['-m', 'judges.serve'], {
    cwd: fileURLToPath(new URL('..', import.meta.url)),
    stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
  });
  const replies = createInterface(child.stdio[3])[Symbol.asyncIterator]();
  const started = { child, replies, log: '' };
  child.stderr.on(
    'data',
    (text) => (started.log = (started.log + text).slice(-LOG_TAIL_CHARACTERS)),
  );
  // An idle judge must not keep a finished script alive.
  for (const handle of [child, child.stdin, child.stderr]) handle.unref();
  return started;
}

let server;
let lastCall = Promise.resolve();

async function exchange(name, args) {
  server ??= startServer();
  const { child, replies } = server;
  child.stdio[3].ref();
  child.stdin.write(`${JSON.stringify({ name, args }, encode)}\n`);
  const { value: line, done } = await replies.next();
  if (done) {
    const { log } = server;
    server = undefined;
    throw new Error(`The judge crashed in ${name}:\n${log}`);
  }
  child.stdio[3].unref();
  const { result, error } = JSON.parse(line, decode);
  if (error) throw new Error(error);
  return result;
}

/** `await judge('litert.run', { model, samples })`. Rejects when the judge raises or aborts. */
export function judge(name, args = {}) {
  const call = lastCall.then(() => exchange(name, args));
  lastCall = call.catch(() => {});
  return call;
}
