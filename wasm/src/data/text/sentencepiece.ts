// Runs a SentencePiece model on Hugging Face's BPE and Unigram. The ports of SentencePiece itself
// weigh megabytes, or need `eval`, which the page forbids.
import { BPE, PrecompiledNormalizer, Unigram } from '@huggingface/tokenizers';
import { PbfReader } from 'pbf';
import { BitpressError } from '../../errors.js';
import type { PairTemplate } from './pairs.js';
import type { Tokenizer } from './tokenizer.js';

const SPACE = '▁';
const PIECE = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5, byte: 6 };
const ALGORITHM = { unigram: 1, bpe: 2 };

interface Piece {
  text: string;
  score: number;
  type: number;
}

/** The fields of sentencepiece_model.proto that bear on encoding, with its defaults. */
function readModel(bytes: Uint8Array) {
  const pieces: Piece[] = [];
  const trainer = { algorithm: ALGORITHM.unigram, startId: 1, stopId: 2, padId: -1 };
  const normalizer = { name: '', hasRules: false, addsSpace: true, squeezesSpaces: true };
  const pbf = new PbfReader(bytes);
  const readPiece = (field: number, piece: Piece) => {
    // Unlike `readString`, this keeps a piece that is a byte-order mark.
    if (field === 1) piece.text = utf8.decode(pbf.readBytes());
    else if (field === 2) piece.score = pbf.readFloat();
    else if (field === 3) piece.type = pbf.readVarint();
  };
  const readTrainer = (field: number) => {
    if (field === 3) trainer.algorithm = pbf.readVarint();
    else if (field === 41) trainer.startId = pbf.readVarint(true);
    else if (field === 42) trainer.stopId = pbf.readVarint(true);
    else if (field === 43) trainer.padId = pbf.readVarint(true);
  };
  const readNormalizer = (field: number) => {
    if (field === 1) normalizer.name = pbf.readString();
    else if (field === 2) normalizer.hasRules = pbf.readBytes().length > 0;
    else if (field === 3) normalizer.addsSpace = pbf.readBoolean();
    else if (field === 4) normalizer.squeezesSpaces = pbf.readBoolean();
  };
  pbf.readFields((field) => {
    if (field === 1) pieces.push(pbf.readMessage(readPiece, { text: '', score: 0, type: 1 }));
    else if (field === 2) pbf.readMessage(readTrainer, null);
    else if (field === 3) pbf.readMessage(readNormalizer, null);
  }, null);
  // The normalizer is written last.
  if (pbf.pos !== bytes.length || !normalizer.name) throw new Error('it is cut short');
  return { pieces, trainer, normalizer };
}

type Model = ReturnType<typeof readModel>;

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

function unsupported(what: string): never {
  const message = `The SentencePiece model has ${what}. Give its tokenizer.json in its place`;
  throw new BitpressError('unsupported', message);
}

function characterRules({ name, hasRules }: Model['normalizer']): (text: string) => string {
  if (!hasRules) return (text) => text;
  const [, nmt, folds] = /^(nmt_)?nfkc(_cf)?$/.exec(name) ?? unsupported('rules of its own');
  const library = new PrecompiledNormalizer({});
  return (text) => {
    const normal = nmt ? library.normalize(text) : text.normalize('NFKC');
    return folds ? normal.toLowerCase() : normal;
  };
}

/** SentencePiece joins the two neighbours that make the best piece, wherever that piece splits. */
function bytePairs(pieces: Piece[]): (text: string) => string[] {
  const known = new Set(pieces.map(({ text }) => text));
  const model = new BPE({ vocab: {}, merges: [] });
  pieces
    .toSorted((a, b) => b.score - a.score)
    .forEach(({ text }, rank) => {
      for (let at = 1; at < text.length; at++) {
        const pair = [text.slice(0, at), text.slice(at)];
        if (pair.every((part) => known.has(part))) model.bpe_ranks.set(JSON.stringify(pair), rank);
      }
    });
  return (text) => model.bpe(text);
}

function unigrams(pieces: Piece[]): (text: string) => string[] {
  const vocab = pieces.map(({ text, score }): [string, number] => [text, score]);
  const model = new Unigram({ vocab: [['\0\0', 0], ...vocab], unk_id: 0 });
  return (text) => model.tokenize(text);
}

/** ALBERT and DeBERTa join texts as BERT does. Other SentencePiece models leave it to their users. */
function bertPairs(start?: number, separator?: number): PairTemplate | undefined {
  if (start === undefined || separator === undefined) return undefined;
  const tokens = [start, 'first', separator, 'second', separator] as const;
  return tokens.map((token, at) => ({ token, segment: Number(at >= tokens.indexOf('second')) }));
}

const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

export function sentencePiece(bytes: Uint8Array): Tokenizer {
  const { pieces, trainer, normalizer } = readModel(bytes);
  const ids = new Map(pieces.map(({ text }, id) => [text, id]));
  const ofType = (wanted: number) => pieces.filter(({ type }) => type === wanted);
  if (trainer.algorithm > ALGORITHM.bpe) unsupported('whole words or characters as pieces');
  const split = (trainer.algorithm === ALGORITHM.bpe ? bytePairs : unigrams)(ofType(PIECE.normal));
  const applyRules = characterRules(normalizer);
  const whole = ofType(PIECE.userDefined).sort((a, b) => b.text.length - a.text.length);
  const atWhole = new RegExp(`(${whole.map(({ text }) => escaped(text)).join('|') || '(?!)'})`);
  const unknownId = pieces.findIndex(({ type }) => type === PIECE.unknown);
  const firstByteId = ids.get('<0x00>');

  function normalize(text: string) {
    let normal = applyRules(text);
    if (normalizer.squeezesSpaces) normal = normal.replace(/ +/g, ' ').replace(/^ | $/g, '');
    return (normal && normalizer.addsSpace ? ` ${normal}` : normal).replaceAll(' ', SPACE);
  }

  function idsOf(piece: string): number[] {
    const id = ids.get(piece);
    if (id !== undefined) return [id];
    if (firstByteId === undefined) return [unknownId];
    return Array.from(new TextEncoder().encode(piece), (byte) => firstByteId + byte);
  }

  function bytesOf(id: number): number[] {
    const { text, type } = pieces.at(id) ?? { text: '', type: PIECE.unused };
    if (type === PIECE.byte) return [id - (firstByteId ?? 0)];
    if (type === PIECE.control) return [];
    const shown = type === PIECE.unknown ? ' ⁇ ' : text.replaceAll(SPACE, ' ');
    return [...new TextEncoder().encode(shown)];
  }

  const present = (id = -1) => (id < 0 ? [] : [id]);
  return {
    size: pieces.length,
    encode: (text) =>
      normalize(text)
        .split(atWhole)
        .flatMap((part, at) => (at % 2 ? part : split(part)))
        .flatMap(idsOf)
        .filter((id, at, all) => id !== unknownId || all[at - 1] !== unknownId),
    decode(some) {
      const text = utf8.decode(Uint8Array.from(some.flatMap(bytesOf)));
      return normalizer.addsSpace ? text.replace(/^ /, '') : text;
    },
    idOf: (token) => ids.get(token),
    prefix: present(ids.get('[CLS]') ?? trainer.startId),
    suffix: present(ids.get('[SEP]') ?? trainer.stopId),
    pairTemplate: bertPairs(ids.get('[CLS]'), ids.get('[SEP]')),
    pieces: { hasPadding: trainer.padId >= 0 },
    isForEncoders: ids.has('[SEP]'),
    padId: Math.max(trainer.padId, 0),
    stopIds: present(trainer.stopId),
  };
}
