// The samples of one job, in a worker. Only the ones asked for are ever in memory.
import { arrayClassOf, elementCount } from '../arrays.js';
import type { EngineSample } from '../engine/protocol.js';
import type { Warning } from '../types/common.js';
import type { DataSummary, ImagePreview, LoadedSample } from '../types/data.js';
import type { SignatureInfo } from '../types/inspection.js';
import type { WorkerHost } from '../worker/reader.js';
import { rangeWarning } from './array-range.js';
import type { AssignContext } from './assign.js';
import { type Block, openBlocks } from './blocks.js';
import { Checkpoint } from './checkpoint/checkpoint.js';
import { type DecodingRules, decodingRules } from './checkpoint/decoding.js';
import { scoreCount } from './classes.js';
import { extremesOf, InvalidSample, numbersOf } from './convert.js';
import { declaredRange, zerosFor } from './generated.js';
import { toRgba } from './image.js';
import { rangeNeededText } from './image-settings.js';
import { signaturesOf } from './names.js';
import { takesFloatImages } from './pixel-arrays.js';
import { fitPostedSample, type ImagesByPort } from './posted-sample.js';
import type { Headings, PostedData, SampleRef } from './protocol.js';
import { badData } from './source.js';
import { spreadPlace } from './spread.js';
import { tableWarnings } from './table-summary.js';
import { checkedWindow, isWindow, windowSignature } from './text/decoder.js';
import type { TextModel } from './text/text-sources.js';
import { hasTokenizer, openTokenizer, type Tokenizer } from './text/tokenizer.js';

export interface Decoding {
  rules: DecodingRules;
  tokenizer: Tokenizer;
}

export interface Opened {
  summary: DataSummary;
  /** What one sample takes, as far as the model tells. */
  sampleBytes: number;
  /** The samples are text for a decoder. */
  hasWindows: boolean;
  /** The samples are for an encoder, and the engine makes its decoder's from them. */
  hasTranscripts: boolean;
  headings: Map<string, Headings>;
  /** How many classes the labels are of. */
  scores?: number;
}

export interface Loaded {
  samples: (EngineSample & LoadedSample)[];
  /** Why each sample that was passed over is invalid. */
  skipped: string[];
  warnings: Warning[];
}

const withUnknownRange = (images: ImagesByPort) =>
  [...images.keys()].filter((port) => images.get(port)?.rangeSource === 'unknown');

const rangeNeeded = ({ name }: { name: string }): Warning => ({
  code: 'image-range-needed',
  message: rangeNeededText(name),
});

export class Dataset {
  /** Known once it is open. */
  decoding?: Decoding;
  private blocks: Block[] = [];
  private readonly signatures: SignatureInfo[];
  private readonly context: AssignContext;
  private readonly newWarnings = new Map<string, Warning>();

  constructor(
    host: WorkerHost,
    private readonly text: TextModel,
    private readonly data: PostedData,
  ) {
    const { ports } = text;
    this.signatures = signaturesOf(ports).concat(
      ports.language ? windowSignature(ports.language) : [],
    );
    this.context = {
      ...data.options,
      host,
      checkpoint: data.checkpoint && new Checkpoint(data.checkpoint, host),
      logMel: text.logMel,
      headings: new Map(data.headings),
      warn: (warning) => this.newWarnings.set(warning.message, warning),
      isLinked: ({ name, tensorName }) =>
        data.linked.some((own) => own === name || own === tensorName),
    };
  }

  /** Finds the samples. */
  async open(): Promise<Opened> {
    this.blocks = await openBlocks(this.data, this.text, this.signatures, this.context);
    this.decoding = await this.openDecoding();
    // The caches of a decoder's own signatures are no part of a window.
    const areWindows =
      this.blocks.length > 0 && this.blocks.every(({ signature }) => isWindow(signature));
    const sizes = (areWindows ? this.signatures.filter(isWindow) : this.signatures).map(
      ({ inputs }) =>
        inputs.reduce(
          (sum, { shape, type }) =>
            sum + elementCount(shape) * arrayClassOf(type).BYTES_PER_ELEMENT,
          0,
        ),
    );
    const labelled = this.blocks.find(({ labels }) => labels);
    return {
      summary: this.summarize(),
      sampleBytes: Math.max(1, ...sizes),
      hasWindows: this.blocks.some(({ signature }) => isWindow(signature)),
      hasTranscripts: this.decoding !== undefined,
      headings: this.context.headings,
      scores: labelled && scoreCount(labelled.signature),
    };
  }

  async load(refs: SampleRef[]): Promise<Loaded> {
    const { valid, skipped } = await this.readValid(refs);
    const samples = valid.map(({ signature, images, ...sample }) => {
      const [unscaled] = withUnknownRange(images);
      if (unscaled) badData(rangeNeededText(unscaled.name));
      const { language } = this.text.ports;
      if (language && isWindow(signature)) {
        sample.inputs = [checkedWindow(sample.inputs[0], language, sample.origin)];
      }
      return { ...sample, signature: signature.key, subgraph: signature.subgraph };
    });
    return { samples, skipped, warnings: this.takeWarnings() };
  }

  /** What these samples show about the scaling of each input. */
  async checkScaling(refs: SampleRef[]): Promise<Warning[]> {
    const { range, mean, std } = this.data.options.image ?? {};
    const isDeclared = this.signatures.some(({ inputs }) => inputs.some(declaredRange));
    if (!isDeclared && refs.every((ref) => typeof ref === 'number')) return [];
    const { valid } = await this.readValid(refs);
    const warnings = valid.flatMap(({ images }) => withUnknownRange(images).map(rangeNeeded));
    for (const signature of this.signatures) {
      signature.inputs.forEach((port, at) => {
        if ((range || mean || std) && takesFloatImages(port)) return;
        const own = valid.filter((read) => read.signature === signature && !read.images.get(port));
        const warning = rangeWarning(
          port,
          own.map(({ inputs }) => inputs[at]),
        );
        if (warning) warnings.push(warning);
      });
    }
    return [...warnings, ...this.takeWarnings()];
  }

  /** For each sample, why it is invalid, if it is. Only one is in memory at a time. */
  async faultsOf(refs: SampleRef[]): Promise<(string | undefined)[]> {
    const faults = [];
    for (const ref of refs) faults.push((await this.readValid([ref])).skipped.at(0));
    return faults;
  }

  async preview(indices: number[]): Promise<ImagePreview[]> {
    const { valid } = await this.readValid(indices);
    return valid.flatMap(({ signature, inputs, images, origin }) =>
      [...images].flatMap(([port, image]) => {
        if (!image) return [];
        const input = inputs[signature.inputs.indexOf(port)];
        const [min, max] = extremesOf(numbersOf(input));
        return { input: port.name, origin, ...image.size, rgba: toRgba(input, image), min, max };
      }),
    );
  }

  close() {
    for (const { columns } of this.blocks) for (const column of columns.values()) column.close?.();
  }

  /** Samples that the caller made for the decoder take the place of transcripts. */
  private async openDecoding(): Promise<Decoding | undefined> {
    const { checkpoint } = this.context;
    const { encoderDecoder: model } = this.text.ports;
    if (!checkpoint || !model) return undefined;
    if (this.blocks.some(({ signature }) => signature.subgraph === model.decoder)) return undefined;
    const rules = decodingRules(checkpoint, model.vocabulary);
    if (!hasTokenizer(this.text)) checkpoint.refuseWithout('tokenizer', 'turns tokens into words');
    return { rules, tokenizer: await openTokenizer(this.text, 'A transcript') };
  }

  private usedCount = ({ count }: Block) => Math.min(count, this.data.options.maxSamples ?? count);

  private locate(index: number): { block: Block; row: number } {
    for (const block of this.blocks) {
      const used = this.usedCount(block);
      if (index < used) return { block, row: spreadPlace(index, used, block.count) };
      index -= used;
    }
    return badData('The data changed while it was being read');
  }

  private async readValid(refs: SampleRef[]) {
    const valid = [];
    const skipped: string[] = [];
    for (const ref of refs) {
      try {
        valid.push(await this.read(ref));
      } catch (error) {
        if (!(error instanceof InvalidSample)) throw error;
        if (!this.data.options.skipInvalid) {
          badData(
            `${error.message}. Fix it, or skip invalid samples with --skip-invalid (skipInvalid).`,
          );
        }
        skipped.push(error.message);
      }
    }
    return { valid, skipped };
  }

  private async read(ref: SampleRef) {
    if (typeof ref !== 'number') {
      const posted = { ...ref, signature: ref.signature ?? this.data.options.signature };
      const { label, index } = ref;
      return { ...fitPostedSample(posted, this.signatures, this.context), label, index };
    }
    const { block, row } = this.locate(ref);
    const { signature, columns, labels } = block;
    const inputs = [];
    for (const port of signature.inputs) {
      inputs.push((await columns.get(port)?.read(row)) ?? zerosFor(port));
    }
    const origin = [...columns.values()][0]?.origin(row) ?? `sample ${row}`;
    const images: ImagesByPort = new Map([...columns].map(([port, { image }]) => [port, image]));
    return { signature, inputs, origin, images, label: labels?.at(row), index: ref };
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
      if (block.labels?.at(row) !== undefined) labelled++;
    }
    const classes = this.blocks.find(({ labels }) => labels?.classes)?.labels?.classes;
    const needsImageRange = inputs.some(({ image }) => image?.rangeSource === 'unknown');
    const tables = this.blocks.flatMap((block) => block.tables ?? []);
    const warnings = [...tableWarnings(tables), ...this.takeWarnings()];
    return { samples, labelled, classes, inputs, tables, needsImageRange, warnings };
  }

  private warnOfImageScaling(inputs: DataSummary['inputs']) {
    for (const input of inputs) {
      if (input.image?.rangeSource === 'unknown') this.context.warn(rangeNeeded(input));
    }
    const { range, mean, std } = this.data.options.image ?? {};
    if ((range || mean || std) && inputs.length > 0 && !inputs.some(({ image }) => image)) {
      this.context.warn({
        code: 'image-options-unused',
        message:
          'The image range applies only to pixels of 0 to 255. These samples are used as they are.',
      });
    }
  }

  private takeWarnings(): Warning[] {
    const warnings = [...this.newWarnings.values()];
    this.newWarnings.clear();
    return warnings;
  }
}
