// The worker's side of an encoder-decoder's transcripts, for which it holds the tokenizer.
import { wordPieces } from '../data/checkpoint/decoding.js';
import type { Decoding } from '../data/dataset.js';
import type { PostedFile } from '../engine/protocol.js';
import type { Transcript } from '../types/verdict.js';
import type { Core } from './core.js';

/** A transcript as the engine gives it. */
export type TranscriptIds = Omit<Transcript, 'reference' | 'quantized'> &
  Record<'reference' | 'quantized', number[]>;

/** One job's. */
export class Transcripts {
  private hasGivenRules = false;

  constructor(
    private readonly core: Core,
    private readonly model: PostedFile,
    private readonly decoding: Decoding,
  ) {}

  /** From then on, the engine transcribes the encoder's samples. */
  giveRules() {
    if (this.hasGivenRules) return;
    const { rules, tokenizer } = this.decoding;
    const options = JSON.stringify({ ...rules, pieces: wordPieces(tokenizer) });
    this.core.call('setDecodingRules', { files: { model: this.model }, options });
    this.hasGivenRules = true;
  }

  spell({ reference, quantized, ...place }: TranscriptIds): Transcript {
    const { tokenizer } = this.decoding;
    const textOf = (ids: number[]) =>
      tokenizer.decode(ids.filter((id) => id < tokenizer.size)).trim();
    return { ...place, reference: textOf(reference), quantized: textOf(quantized) };
  }
}
