// The little that is used of it. Its own declarations import without extensions, which NodeNext
// cannot resolve.
declare module '@huggingface/tokenizers' {
  export class Tokenizer {
    constructor(tokenizer: object, config: object);
    model: { vocab: string[] };
    post_processor: {
      post_process(
        tokens: string[],
        pair: string[] | null,
        addsSpecial: boolean,
      ): { tokens: string[]; token_type_ids: number[] };
    } | null;
    encode(text: string, options: { add_special_tokens: boolean }): { ids: number[] };
    decode(ids: number[], options: { skip_special_tokens: boolean }): string;
    token_to_id(token: string): number | undefined;
  }

  export class BPE {
    constructor(config: { vocab: Record<string, number>; merges: [string, string][] });
    /** By the JSON of a pair. */
    bpe_ranks: Map<string, number>;
    bpe(text: string): string[];
  }

  export class Unigram {
    constructor(config: { vocab: [string, number][]; unk_id: number });
    tokenize(text: string): string[];
  }

  export class PrecompiledNormalizer {
    constructor(config: object);
    normalize(text: string): string;
  }
}
