import { signal } from '@preact/signals';
import { changeInterface, readSamples, type Inspection, type LoadedSample } from 'bitpress';
import { callWorker } from '../lib/call-worker';
import { agreementOf, type Agreement } from '../litert/agreement';
import type { Inference, RunOnLiteRt, Values } from '../litert/litert-worker';
import { isRandom, randomData } from './data';
import { startJob, type JobControls } from './jobs';
import type { OpenModel, Result } from './models';
import { request } from './request';

const SAMPLES = 16;
const TYPES_OF_LITERT_JS = ['float32', 'int32', 'uint8'];

export interface LiteRtCheck {
  samples: number;
  random: boolean;
  originalMs: number;
  quantizedMs: number;
  outputs: Agreement[];
}

export const liteRtChecks = signal(new Map<OpenModel, LiteRtCheck>());

/** LiteRT.js has no int8 or int16 tensors, so the model itself converts at its ends. */
async function withFloatPorts({ file, inspection }: OpenModel, controls: JobControls) {
  const ports = [inspection, ...inspection.signatures].flatMap(({ inputs, outputs }) => [
    ...inputs,
    ...outputs,
  ]);
  const foreign = ports.find(({ type, scale }) => !scale && !TYPES_OF_LITERT_JS.includes(type));
  if (foreign)
    throw new Error(`LiteRT.js has no ${foreign.type} tensors, which '${foreign.name}' needs.`);
  if (!ports.some(({ scale }) => scale)) return file;
  return new Blob([(await changeInterface(file, { io: 'float32', ...controls })).model]);
}

function inferenceOf({ signature, inputs }: LoadedSample, inspection: Inspection): Inference {
  const ports = (inspection.signatures.find(({ key }) => key === signature) ?? inspection).inputs;
  const named = inputs.map(({ data, shape }, index) => [
    ports[index].name,
    { data: data as Values, shape },
  ]);
  return { signature, inputs: Object.fromEntries(named) };
}

export const checkOnLiteRt = (model: Result) =>
  startJob(
    { title: 'Running on LiteRT', failure: 'LiteRT.js could not run the models' },
    async (controls) => {
      const { source } = model;
      const { data = randomData(), dataOptions } = request.value;
      const samples = await readSamples(source.file, data.input, {
        ...dataOptions,
        maxSamples: SAMPLES,
        ...controls,
      });
      const inferences = samples.map((sample) => inferenceOf(sample, source.inspection));
      const files = [await withFloatPorts(source, controls), await withFloatPorts(model, controls)];

      const worker = new Worker(new URL('../litert/litert-worker.ts', import.meta.url));
      const folder = new URL('litert/', document.baseURI).href;
      const [original, quantized] = await callWorker<RunOnLiteRt>(
        worker,
        [folder, files, inferences],
        controls.signal,
      );
      liteRtChecks.value = new Map(liteRtChecks.value).set(model, {
        samples: samples.length,
        random: isRandom(data),
        originalMs: original.ms,
        quantizedMs: quantized.ms,
        outputs: agreementOf(original.outputs, quantized.outputs),
      });
    },
  );
