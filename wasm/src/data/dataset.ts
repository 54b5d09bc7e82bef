// The samples of one job, in a worker. Only the ones asked for are ever in memory.
import { arrayClassOf, elementCount } from '../arrays.js';
import type { EngineSample } from '../engine/protocol.js';
import type { Warning } from '../types/common.js';
import type { DataSummary, ImagePreview, LoadedSample } from '../types/data.js';
import type { ModelInterface, SignatureInfo } from '../types/inspection.js';
import type { WorkerHost } from '../worker/reader.js';
import type { AssignContext } from './assign.js';
import { type Block, openBlocks } from './blocks.js';
import { extremesOf, InvalidSample, numbersOf } from './convert.js';
import { declaredRange, zerosFor } from './generated.js';
import { toRgba } from './image.js';
import { signaturesOf } from './names.js';
import { fitPostedSample } from './posted-sample.js';
import type { PostedData, SampleRef } from './protocol.js';
import { badData } from './source.js';

export interface Loaded {
  samples: (EngineSample & LoadedSample)[];
  /** Why each sample that was passed over is invalid. */
  skipped: string[];
  warnings: Warning[];
}

const shortNumber = (value: number) => String(Number(value.toPrecision(4)));

export class Dataset {
  private blocks: Block[] = [];
  private readonly signatures: SignatureInfo[];
  private readonly context: AssignContext;
  private readonly newWarnings = new Map<string, Warning>();

  constructor(
    host: WorkerHost,
    model: ModelInterface,
    private readonly data: PostedData,
  ) {
    this.signatures = signaturesOf(model);
    this.context = {
      host,
      image: data.options.image,
      warn: (warning) => this.newWarnings.set(warning.message, warning),
      isLinked: ({ name, tensorName }) =>
        data.linked.some((own) => own === name || own === tensorName),
    };
  }

  /** Finds the samples. `sampleBytes` is what one takes, as far as the model tells. */
  async open(): Promise<{ summary: DataSummary; sampleBytes: number }> {
    this.blocks = await openBlocks(this.data, this.signatures, this.context);
    const sizes = this.signatures.map(({ inputs }) =>
      inputs.reduce(
        (sum, { shape, type }) => sum + elementCount(shape) * arrayClassOf(type).BYTES_PER_ELEMENT,
        0,
      ),
    );
    return { summary: this.summarize(), sampleBytes: Math.max(1, ...sizes) };
  }

  async load(refs: SampleRef[]): Promise<Loaded> {
    const loaded: Loaded = { samples: [], skipped: [], warnings: [] };
    for (const ref of refs) {
      try {
        const { signature, ...sample } = await this.read(ref);
        loaded.samples.push({ ...sample, signature: signature.key, subgraph: signature.subgraph });
      } catch (error) {
        if (!(error instanceof InvalidSample)) throw error;
        if (!this.data.options.skipInvalid) {
          badData(`${error.message}. Mend it, or have invalid samples skipped (--skip-invalid).`);
        }
        loaded.skipped.push(error.message);
      }
    }
    return { ...loaded, warnings: this.takeWarnings() };
  }

  /** Warns of arrays that are scaled otherwise than the model's metadata says. */
  async checkScaling(refs: SampleRef[]): Promise<Warning[]> {
    const fromImages = (port: unknown) =>
      this.blocks.some(({ columns }) =>
        [...columns].some(([own, { image }]) => own === port && image),
      );
    const ports = this.signatures
      .flatMap(({ key, inputs }) => inputs.map((port, at) => ({ key, port, at })))
      .filter(({ port }) => port.type === 'float32' && declaredRange(port) && !fromImages(port));
    if (ports.length === 0) return [];
    const { samples, warnings } = await this.load(refs);
    for (const { key, port, at } of ports) {
      const own = samples.filter(({ signature }) => signature === key);
      const [min, max] = extremesOf(own.flatMap(({ inputs }) => extremesOf(numbersOf(inputs[at]))));
      const [low, high] = declaredRange(port) ?? [min, max];
      const margin = 0.05 * (high - low);
      const isOutside = min < low - margin || max > high + margin;
      if (own.length === 0 || !(isOutside || max - min <= 0.5 * (high - low))) continue;
      const [found, declared] = [
        [min, max],
        [low, high],
      ].map((ends) => ends.map(shortNumber).join(', '));
      warnings.push({
        code: 'data-range',
        message:
          `The first samples for '${port.name}' lie in [${found}], but the model's metadata says ` +
          `it takes [${declared}]. Arrays are used as they are: scale them as the model expects.`,
      });
    }
    return warnings;
  }

  async preview(indices: number[]): Promise<ImagePreview[]> {
    const previews: ImagePreview[] = [];
    for (const index of indices) {
      const { signature, columns } = this.locate(index).block;
      const [sample] = (await this.load([index])).samples;
      for (const [port, { image }] of sample ? columns : []) {
        if (!image) continue;
        const input = sample.inputs[signature.inputs.indexOf(port)];
        const [min, max] = extremesOf(numbersOf(input));
        const rgba = toRgba(input, image);
        previews.push({ input: port.name, origin: sample.origin, ...image.size, rgba, min, max });
      }
    }
    return previews;
  }

  close() {
    for (const { columns } of this.blocks) for (const column of columns.values()) column.close?.();
  }

  private usedCount = ({ count }: Block) => Math.min(count, this.data.options.maxSamples ?? count);

  private locate(index: number): { block: Block; row: number } {
    for (const block of this.blocks) {
      const used = this.usedCount(block);
      if (index < used) return { block, row: Math.floor((index * block.count) / used) };
      index -= used;
    }
    return badData('The data changed while it was being read');
  }

  private async read(ref: SampleRef) {
    if (typeof ref !== 'number') {
      const posted = { ...ref, signature: ref.signature ?? this.data.options.signature };
      return { ...fitPostedSample(posted, this.signatures, this.context), label: ref.label };
    }
    const { block, row } = this.locate(ref);
    const { signature, columns, labels } = block;
    const inputs = [];
    for (const port of signature.inputs) {
      inputs.push((await columns.get(port)?.read(row)) ?? zerosFor(port));
    }
    const origin = [...columns.values()][0]?.origin(row) ?? `sample ${row}`;
    return { signature, inputs, origin, label: labels?.values[row] };
  }

  private summarize(): DataSummary {
    const inputs = this.blocks.flatMap((block) =>
      [...block.columns].map(([{ name, type, shape }, { image }]) => {
        const signature = block.signature.key;
        return { name, signature, type, shape, samples: this.usedCount(block), image };
      }),
    );
    this.warnOfImageScaling(inputs);
    const samples = this.blocks.reduce((sum, block) => sum + this.usedCount(block), 0);
    let labelled = 0;
    for (let index = 0; index < samples && this.blocks.some(({ labels }) => labels); index++) {
      const { block, row } = this.locate(index);
      if (block.labels?.values[row] !== undefined) labelled++;
    }
    const classes = this.blocks.find(({ labels }) => labels?.classes)?.labels?.classes;
    return { samples, labelled, classes, inputs, warnings: this.takeWarnings() };
  }

  private warnOfImageScaling(inputs: DataSummary['inputs']) {
    for (const { name, type, image } of inputs) {
      if (type !== 'float32' || image?.rangeSource !== 'default') continue;
      this.context.warn({
        code: 'image-range-assumed',
        message:
          `The model does not say how pixels are scaled for '${name}', so 0 to 1 is assumed. ` +
          'If it was trained on another range, set that.',
      });
    }
    const { range, mean, std } = this.data.options.image ?? {};
    if ((range || mean || std) && inputs.length > 0 && !inputs.some(({ image }) => image)) {
      this.context.warn({
        code: 'image-options-unused',
        message: 'The image range applies only to image files. Arrays are used as they are.',
      });
    }
  }

  private takeWarnings(): Warning[] {
    const warnings = [...this.newWarnings.values()];
    this.newWarnings.clear();
    return warnings;
  }
}
