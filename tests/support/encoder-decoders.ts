// Seeded tiny models in the layouts of Whisper and T5, with checkpoints and recordings for them.
import { buildModel, type NdArray } from 'bitpress';
import { seededRandom } from './arrays.mjs';
import { named } from './data.ts';
import { judge } from './judge.mjs';
import { Graph } from './models.ts';
import { STOP_ID, tokenizerJson } from './texts.mjs';

const [WIDTH, HEADS, VOCABULARY] = [32, 2, 384];
export const MEL = { rate: 16_000, window: 400, hop: 160, bands: 20, frames: 48 };

/** Tokens of the prompt. Those from `PLAIN_ID` on stand for timestamps. */
const [START_ID, LANGUAGE_IDS, TASK_ID, PLAIN_ID] = [1, [370, 371, 372], 373, 374];

/** Bytes, which leaves the syllables and the space. */
const SUPPRESSED = Array.from({ length: 259 }, (_, id) => id).filter(
  (id) => id !== STOP_ID && id !== 35,
);

class Layers extends Graph {
  shapeOf = (tensor: number) => this.subgraph.tensors[tensor].shape as number[];
  ints = (values: number[]) => this.constant([values.length], values, { type: 'int32' });
  reshape = (x: number, shape: number[]) =>
    this.op('RESHAPE', [x, this.ints(shape)], { shape, type: this.subgraph.tensors[x].type });
  each = (op: string, x: number, ...others: number[]) =>
    this.op(op, [x, ...others], this.shapeOf(x));

  transpose(x: number, order: number[]) {
    const shape = order.map((axis) => this.shapeOf(x)[axis]);
    return this.op('TRANSPOSE', [x, this.ints(order)], shape);
  }

  project(x: number, weights: number) {
    const shape = this.shapeOf(x).with(-1, this.shapeOf(weights)[0]);
    return this.op('FULLY_CONNECTED', [x, weights, null], shape, { keep_num_dims: true });
  }

  linear(x: number, outputs = WIDTH, gain = 2) {
    const inputs = this.shapeOf(x).at(-1)!;
    return this.project(x, this.random([outputs, inputs], {}, gain / Math.sqrt(inputs)));
  }

  norm(x: number) {
    const shape = this.shapeOf(x).with(-1, 1);
    const mean = this.op('MEAN', [this.each('MUL', x, x), this.ints([-1])], shape, {
      keep_dims: true,
    });
    return this.each('MUL', x, this.each('RSQRT', mean));
  }

  embed(ids: number, table: number) {
    const length = this.shapeOf(ids)[1];
    const rows = this.op('EMBEDDING_LOOKUP', [this.reshape(ids, [length]), table], [length, WIDTH]);
    return this.reshape(rows, [1, length, WIDTH]);
  }

  /** Each of the `biases` is added to the scores. */
  attend(x: number, source: number | undefined, ...biases: number[]) {
    const own = this.norm(x);
    const [queries, keys, values] = [own, source ?? own, source ?? own].map((from) => {
      const shape = [1, this.shapeOf(from)[1], HEADS, WIDTH / HEADS];
      return this.transpose(this.reshape(this.linear(from, WIDTH, 1), shape), [0, 2, 1, 3]);
    });
    const shape = this.shapeOf(queries).with(-1, this.shapeOf(keys)[2]);
    let scores = this.op('BATCH_MATMUL', [queries, keys], shape, { adj_y: true });
    for (const bias of biases) scores = this.each('ADD', scores, bias);
    const weights = this.op('SOFTMAX', [scores], shape, { beta: 1 });
    const mixed = this.op('BATCH_MATMUL', [weights, values], this.shapeOf(queries));
    const joined = this.reshape(this.transpose(mixed, [0, 2, 1, 3]), this.shapeOf(x));
    return this.each('ADD', x, this.linear(joined, WIDTH, source === undefined ? 2 : 6));
  }

  feedForward(x: number) {
    const hidden = this.each('GELU', this.linear(this.norm(x), 2 * WIDTH));
    return this.each('ADD', x, this.linear(hidden));
  }

  /** From ones and zeros to what is added to the scores. */
  biasOf(mask: number) {
    const shape = [1, 1, 1, this.shapeOf(mask)[1]];
    const seen = this.op('CAST', [this.reshape(mask, shape)], shape);
    const hidden = this.each('SUB', seen, this.constant([], [1]));
    return this.each('MUL', hidden, this.constant([], [1e9]));
  }

  /** The table is tied. Mixed signs keep the model from predicting the token that it was given. */
  score(x: number, table: number) {
    return this.project(this.each('MUL', this.norm(x), this.random([WIDTH], {}, 2)), table);
  }
}

function joined(encoder: Layers, decoder: Layers, names: [string[], string[]]) {
  const signatures = [encoder, decoder].map(({ subgraph: { inputs, outputs } }, subgraph) => ({
    key: ['encode', 'decode'][subgraph],
    subgraph,
    inputs: inputs.map((tensor, at) => ({ name: names[subgraph][at], tensor })),
    outputs: [{ name: 'output_0', tensor: outputs[0] }],
  }));
  return buildModel({ subgraphs: [encoder.subgraph, decoder.subgraph], signatures });
}

export interface WhisperDesign {
  /** Of the row of tokens. */
  length?: number;
  /** It has an op along the tokens that Bitpress does not know to be causal. */
  sumsTokens?: boolean;
  /** Added to the positions' embeddings from this place on. */
  shiftsFrom?: number;
}

/** Its inputs are named as litert-torch names them. */
export function whisperLike({ length = 20, sumsTokens, shiftsFrom = length }: WhisperDesign = {}) {
  const encoder = new Layers(1, 'encode_');
  const frames = encoder.transpose(encoder.input([1, MEL.bands, MEL.frames]), [0, 2, 1]);
  const heard = encoder.feedForward(encoder.attend(encoder.linear(frames, WIDTH, 6), undefined));
  encoder.output(encoder.norm(heard));

  const decoder = new Layers(2, 'decode_');
  const states = decoder.input([1, MEL.frames, WIDTH]);
  const ids = decoder.input([1, length], { type: 'int32' });
  const mask = decoder.input([1, 1, length, length]);
  const table = decoder.random([VOCABULARY, WIDTH]);
  const random = seededRandom(5);
  const positions = Array.from(
    { length: length * WIDTH },
    (_, at) => 2 * random() - 1 + (at >= shiftsFrom * WIDTH ? 9 * (at % 3) : 0),
  );
  let x = decoder.each(
    'ADD',
    decoder.embed(ids, table),
    decoder.constant([1, length, WIDTH], positions),
  );
  if (sumsTokens) x = decoder.each('CUMSUM', x, decoder.constant([], [1], { type: 'int32' }));
  x = decoder.feedForward(decoder.attend(decoder.attend(x, undefined, mask), states));
  decoder.output(decoder.score(x, table));
  return joined(encoder, decoder, [['args_0'], ['args_0', 'args_1', 'args_2']]);
}

/** Both rows are equally long, so no extent tells the text's axis from the transcript's. */
export function t5Like(length = 24) {
  const row = (graph: Layers) => graph.input([1, length], { type: 'int32' });
  const relative = (graph: Layers) => graph.random([1, HEADS, length, length]);
  const encoder = new Layers(3, 'encode_');
  const text = encoder.embed(row(encoder), encoder.random([VOCABULARY, WIDTH]));
  const read = encoder.attend(text, undefined, relative(encoder), encoder.biasOf(row(encoder)));
  encoder.output(encoder.norm(encoder.feedForward(read)));

  const decoder = new Layers(4, 'decode_');
  const table = decoder.random([VOCABULARY, WIDTH]);
  let x = decoder.embed(row(decoder), table);
  const states = decoder.input([1, length, WIDTH]);
  const [ofText, ofTokens] = [row(decoder), row(decoder)].map((mask) => decoder.biasOf(mask));
  const causal = decoder.constant(
    [length, length],
    Array.from({ length: length ** 2 }, (_, at) => (at % length <= at / length ? 0 : -1e9)),
  );
  x = decoder.attend(x, undefined, relative(decoder), causal, ofTokens);
  decoder.output(decoder.score(decoder.feedForward(decoder.attend(x, states, ofText)), table));
  return joined(encoder, decoder, [
    ['input_ids', 'attention_mask'],
    ['decoder_input_ids', 'encoder_hidden_states', 'attention_mask', 'decoder_attention_mask'],
  ]);
}

/** So that some transcripts end before their row does. */
const STOPS = [STOP_ID, 260, 270, 280, 290, 300, 310, 320];
const COMMON = { eos_token_id: STOPS, suppress_tokens: SUPPRESSED, begin_suppress_tokens: STOPS };

export const WHISPER_GENERATION = {
  ...COMMON,
  decoder_start_token_id: START_ID,
  forced_decoder_ids: [
    [1, null],
    [2, TASK_ID],
  ],
  lang_to_id: Object.fromEntries(LANGUAGE_IDS.map((id) => [`<|l${id}|>`, id])),
  no_timestamps_token_id: PLAIN_ID,
};

/** What the checkpoints below mean, as `encoder_decoder.compare` of the judges takes it. */
export const WHISPER_RULES = {
  prompt: [[START_ID], LANGUAGE_IDS, [TASK_ID], [PLAIN_ID]],
  stops: STOPS,
  suppressed: [...SUPPRESSED, ...Array.from({ length: 10 }, (_, at) => PLAIN_ID + at)],
};
export const T5_RULES = { prompt: [[0]], stops: STOPS, suppressed: SUPPRESSED };

export const WHISPER_FILES = {
  'tokenizer.json': tokenizerJson(),
  'generation_config.json': JSON.stringify(WHISPER_GENERATION),
  'preprocessor_config.json': JSON.stringify({
    feature_extractor_type: 'WhisperFeatureExtractor',
    feature_size: MEL.bands,
    hop_length: MEL.hop,
    n_fft: MEL.window,
    sampling_rate: MEL.rate,
  }),
};

export const T5_FILES = {
  'tokenizer.json': tokenizerJson(),
  'config.json': JSON.stringify({ ...COMMON, decoder_start_token_id: 0 }),
};

export const filesOf = (files: Record<string, string | undefined>) =>
  Object.entries(files).flatMap(([name, text]) => (text === undefined ? [] : named(name, text)));

/** A gliding tone in noise, which ends before the model's window does. */
export function chirp(seed: number, rate = MEL.rate): NdArray<Float32Array> {
  const random = seededRandom(seed);
  const [pitch, glide, noise] = [3000 * random(), 6000 * random(), 0.1 * random() ** 3];
  const length = Math.round(rate * (0.25 + 0.2 * random()));
  const data = Float32Array.from({ length }, (_, at) => {
    const time = at / rate;
    return (
      0.5 * Math.sin(2 * Math.PI * (100 + pitch + glide * time) * time) + noise * (random() - 0.5)
    );
  });
  return { type: 'float32', shape: [length, 1], data };
}

export async function recordings(count: number) {
  const files = [];
  for (let at = 0; at < count; at++) {
    const request = { signal: chirp(at + 1), rate: MEL.rate, form: 'f4' };
    files.push(named(`${at}.wav`, await judge('data_files.wav', request)));
  }
  return files;
}
