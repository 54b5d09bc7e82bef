// Models made from others by anything but quantizing.
import { changeInterface, compress, decompress, validate } from 'bitpress';
import type { CompressOptions, InterfaceOptions, Warning } from 'bitpress';
import { withoutExtension } from '../lib/format';
import { isRandom } from './data';
import { startJob, type JobControls } from './jobs';
import { tell } from './messages';
import { addResult, replaceModel, rootOf, type NewModel, type OpenModel } from './models';
import { show } from './navigation';
import { savedSetupOf } from './per-model';
import { request, type Request } from './request';

type Samples = Pick<Request, 'data' | 'dataOptions'>;

async function measure(
  reference: OpenModel,
  file: Blob,
  controls: JobControls,
  samples: Samples = request.value,
) {
  const { data, dataOptions } = samples;
  if (!data || isRandom(data)) return undefined;
  return validate(reference.file, file, data.input, { ...dataOptions, ...controls });
}

function tellWarnings(warnings: Warning[]) {
  for (const { message } of warnings) tell({ tone: 'warning', title: message });
}

async function add(
  from: OpenModel,
  suffix: string,
  made: Omit<NewModel, 'fileName' | 'source'>,
  controls: JobControls,
) {
  const fileName = `${withoutExtension(from.fileName)}_${suffix}.tflite`;
  // Against the original, so that every result's figures can be set side by side.
  const source = rootOf(from);
  const validation = await measure(source, made.file, controls);
  await addResult({ ...made, fileName, source, validation }, controls);
  show('results');
}

export const compressModel = (model: OpenModel, options: Omit<CompressOptions, 'output'>) =>
  startJob({ title: 'Compressing', failure: 'The model was not compressed' }, async (controls) => {
    const { data, dataOptions } = request.value;
    const calibration = isRandom(data) ? undefined : data?.input;
    const { image, labels, signature, maxSamples, skipInvalid } = dataOptions;
    const { model: bytes, report } = await compress(model.file, {
      ...{ image, labels, signature, maxSamples, skipInvalid },
      ...options,
      ...controls,
      calibration,
      allowDegraded: true,
    });
    const label = options.bits ? `${options.bits}-bit tables` : 'tables by spec';
    await add(
      model,
      'compressed',
      { label, file: new Blob([bytes]), compression: report },
      controls,
    );
  });

export const decompressModel = (model: OpenModel) =>
  startJob(
    { title: 'Decompressing', failure: 'The model was not decompressed' },
    async (controls) => {
      const { model: bytes, warnings } = await decompress(model.file, controls);
      await add(model, 'plain', { label: 'decompressed', file: new Blob([bytes]) }, controls);
      tellWarnings(warnings);
    },
  );

export const retypeModel = (model: OpenModel, options: Omit<InterfaceOptions, 'output'>) =>
  startJob(
    { title: 'Changing the interface', failure: 'The interface was not changed' },
    async (controls) => {
      const { model: bytes, warnings } = await changeInterface(model.file, {
        ...options,
        ...controls,
      });
      const label = `${options.inputType ?? 'same'} in, ${options.outputType ?? 'same'} out`;
      await add(model, 'io', { label, file: new Blob([bytes]) }, controls);
      tellWarnings(warnings);
    },
  );

/** Makes a model that came from elsewhere a result of `reference`. */
export const compareWith = (model: OpenModel, reference: OpenModel) =>
  startJob({ title: 'Comparing', failure: 'The models were not compared' }, async (controls) => {
    const own = savedSetupOf(reference.file);
    const validation = await measure(
      reference,
      model.file,
      controls,
      own?.data ? own : request.value,
    );
    if (!validation) throw new Error('Add some real samples first.');
    replaceModel(model, { ...model, source: reference, validation });
  });
