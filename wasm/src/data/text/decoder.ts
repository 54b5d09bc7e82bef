// The engine drives a decoder's prefill and decode signatures and its KV caches. Its samples are
// windows of token ids, which the data sees as one more signature with a single input.
import type { NdArray } from '../../types/common.js';
import type { ModelInterface, SignatureInfo } from '../../types/inspection.js';
import { badData } from '../source.js';

export type Decoder = NonNullable<ModelInterface['language']>;

const WINDOW_SUBGRAPH = -1;
export const WINDOW_TOKENS = 256;

export const isWindow = ({ subgraph }: { subgraph: number }) => subgraph === WINDOW_SUBGRAPH;

export const windowSignature = ({ context }: Decoder): SignatureInfo => ({
  key: 'window',
  subgraph: WINDOW_SUBGRAPH,
  inputs: [
    {
      name: 'input_ids',
      tensorName: 'tokens',
      tensor: -1,
      type: 'int32',
      shape: [1, Math.min(context, WINDOW_TOKENS)],
      shapeSignature: [1, -1],
    },
  ],
  outputs: [],
});

/** The ids as the engine takes them. */
export function checkedWindow({ data }: NdArray, decoder: Decoder, origin: string): NdArray {
  const { context, vocabulary } = decoder;
  if (data.length < 2 || data.length > context) {
    badData(
      `The model takes windows of 2 to ${context} token ids, but ${origin} has ${data.length}`,
    );
  }
  const beyond = (data as Int32Array).find((id) => id < 0 || id >= vocabulary);
  if (beyond !== undefined) {
    badData(`The model's vocabulary has ${vocabulary} tokens, but ${origin} has the id ${beyond}`);
  }
  return { type: 'int32', shape: [data.length], data };
}
