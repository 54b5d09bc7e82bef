// Joins two texts into one run of tokens, as a reranker or a model of entailment takes them.

/** A special token's id, or the place of one of the two texts. */
export type PairTemplate = { token: number | 'first' | 'second'; segment: number }[];

/** Hugging Face's "longest_first": the longer text is cut until both are as long, then both are. */
function keptLengths(first: number, second: number, room: number): number[] {
  const shorter = Math.min(first, second, room >> 1);
  return first > second ? [room - shorter, shorter] : [shorter, room - shorter];
}

export function joinPair(template: PairTemplate, first: number[], second: number[], most: number) {
  const room = Math.max(most - (template.length - 2), 0);
  const [ofFirst, ofSecond] = keptLengths(first.length, second.length, room);
  const texts = { first: first.slice(0, ofFirst), second: second.slice(0, ofSecond) };
  const parts = template.map(({ token }) => (typeof token === 'number' ? [token] : texts[token]));
  const segments = parts.flatMap((part, at) => part.map(() => template[at].segment));
  return { ids: parts.flat().slice(0, most), segments };
}
