// Runs in the page, for module.test.ts.
import { checkRuntime, engineInfo, quantize, readSamples } from 'bitpress';

const load = async (url) => (await fetch(url)).blob();

export async function preprocess(model, name, file, image) {
  const data = new File([await load(file)], name);
  const [{ inputs }] = await readSamples(await load(model), data, { image });
  return [...inputs[0].data];
}

export async function quantizeToFileHandle(model, options) {
  const folder = await navigator.storage.getDirectory();
  const output = await folder.getFileHandle('out.tflite', { create: true });
  await quantize(await load(model), { ...options, output });
  const digest = await crypto.subtle.digest(
    'SHA-256',
    await (await output.getFile()).arrayBuffer(),
  );
  return [...new Uint8Array(digest)];
}

export async function checkInPage(original, result, data, wasmFolder) {
  const options = { data: await load(data), wasmFolder: wasmFolder ?? undefined };
  return checkRuntime(await load(original), await load(result), options);
}

export const refusalOfPath = () =>
  quantize('model.tflite').catch(({ kind, message }) => ({ kind, message }));

export const defaultThreads = async () => (await engineInfo()).threads;
