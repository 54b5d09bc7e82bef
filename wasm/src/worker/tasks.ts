import { copyOf, withOwnBuffer } from '../arrays.js';
import { listBundle } from '../bundle/members.js';
import { Dataset, type Loaded } from '../data/dataset.js';
import type { PostedData, SampleRef } from '../data/protocol.js';
import { badData, postedDataFile, readRange, withReader } from '../data/source.js';
import { isWindow } from '../data/text/decoder.js';
import type { CallName } from '../engine/calls.js';
import type { PostedFile, PostedRequest } from '../engine/protocol.js';
import { classify } from './classify.js';
import type { Core } from './core.js';
import { writeOwnText } from './own-text.js';
import { runSamples } from './run-samples.js';
import { generate, textModel } from './text-model.js';
import { type TranscriptIds, Transcripts } from './transcripts.js';

/** Some samples of one of the job's data sets. */
export interface Selection {
  dataset: number;
  refs: SampleRef[];
  /** The samples themselves, where another worker has loaded them. */
  loaded?: Loaded;
}

/** All that the caller's thread can ask of a worker. */
export function createTasks(core: Core) {
  const datasets = new Map<number, Dataset>();
  const datasetOf = (id: number) => datasets.get(id) as Dataset;
  let transcripts: Transcripts | undefined;

  const dataFileOf = (file: PostedFile) => postedDataFile(file, [], core.host);
  const datasetFor = (model: PostedFile, data: PostedData) =>
    new Dataset(core.host, textModel(core, model, data.tokenizer), data);

  return {
    useThreads: (count: number, delayMs: number) => core.useThreads(count, delayMs),

    call: (name: CallName, request: PostedRequest) => core.call(name, request),

    async callOnSamples(name: CallName, request: PostedRequest, sets: Record<string, Selection>) {
      const loaded: Record<string, Loaded> = {};
      for (const [set, selection] of Object.entries(sets)) {
        loaded[set] = selection.loaded ?? (await datasetOf(selection.dataset).load(selection.refs));
      }
      transcripts?.giveRules();
      const sampleSets = Object.fromEntries(
        Object.entries(loaded).map(([set, { samples }]) => [set, samples]),
      );
      return {
        ...core.call(name, { ...request, sampleSets }),
        loaded: Object.values(loaded).map((set) => ({ ...set, samples: set.samples.length })),
      };
    },

    /** For another worker. The values are copies, since their buffers are given away. */
    async loadSamples({ dataset, refs }: Selection): Promise<Loaded> {
      const loaded = await datasetOf(dataset).load(refs);
      const samples = loaded.samples.map((sample) => ({
        ...sample,
        inputs: sample.inputs.map((array) => ({ ...array, data: copyOf(array.data) })),
      }));
      return { ...loaded, samples };
    },

    sizeOf: (file: PostedFile) => core.open(file).size,

    readFile(file: PostedFile) {
      const reader = core.open(file);
      return readRange(reader, 0, reader.size, file.name);
    },

    readRange: (file: PostedFile, offset: number, size: number) =>
      withReader(dataFileOf(file), (reader) => readRange(reader, offset, size, file.name)),

    listBundle: (file: PostedFile) => listBundle(dataFileOf(file)),

    async openData(id: number, model: PostedFile, data: PostedData) {
      datasets.get(id)?.close();
      datasets.set(id, datasetFor(model, data));
      const opened = await datasetOf(id).open();
      const { decoding } = datasetOf(id);
      transcripts ??= decoding && new Transcripts(core, model, decoding);
      return opened;
    },

    spellTranscripts: (all: TranscriptIds[]) => all.flatMap((ids) => transcripts?.spell(ids) ?? []),

    async classify(model: PostedFile, data: PostedData, most: number) {
      const maxSamples = Math.min(most, data.options.maxSamples ?? most);
      const dataset = datasetFor(model, { ...data, options: { ...data.options, maxSamples } });
      try {
        return await classify(core, model, dataset, (await dataset.open()).summary.samples);
      } finally {
        dataset.close();
      }
    },

    async runOnSamples(model: PostedFile, { dataset, refs }: Selection, options: object) {
      const { samples } = await datasetOf(dataset).load(refs);
      if (samples.some(isWindow)) {
        badData("A decoder is run on one signature's inputs. To continue a text, call generate");
      }
      return runSamples(core, model, samples, options);
    },

    generate: (
      { files }: { files: Parameters<typeof generate>[1] },
      prompt: string,
      most: number,
    ) => generate(core, files, prompt, most),

    writeOwnText: (files: Parameters<typeof writeOwnText>[1], most?: number) =>
      writeOwnText(core, files, most),

    checkScaling: ({ dataset, refs }: Selection) => datasetOf(dataset).checkScaling(refs),

    faultsOf: ({ dataset, refs }: Selection) => datasetOf(dataset).faultsOf(refs),

    preview: (dataset: number, indices: number[]) => datasetOf(dataset).preview(indices),

    async readSamples({ dataset, refs }: Selection) {
      const { samples } = await datasetOf(dataset).load(refs);
      return samples.map(({ signature, inputs, label, origin }) => ({
        signature,
        inputs: inputs.map((array) => ({ ...array, data: withOwnBuffer(array.data) })),
        label,
        origin,
      }));
    },

    endJob() {
      for (const dataset of datasets.values()) dataset.close();
      datasets.clear();
      transcripts = undefined;
      return core.endJob();
    },
  };
}

export type Tasks = ReturnType<typeof createTasks>;
