// Finds the words in which two texts differ. As in the verdict, case and punctuation do not count.

/** These scripts have no spaces, so each of their characters counts as a word. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}`;
const WORD = new RegExp(String.raw`([${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}'])+)`, 'u');

export interface Piece {
  text: string;
  /** It is a word that the other text lacks at this place. */
  differs: boolean;
}

/** The places of the words of each list that are in their longest common subsequence. */
function sharedPlaces(first: string[], second: string[]): Set<number>[] {
  const lengths = Array.from({ length: first.length + 1 }, () => new Int32Array(second.length + 1));
  for (let a = first.length - 1; a >= 0; a--) {
    for (let b = second.length - 1; b >= 0; b--) {
      lengths[a][b] =
        first[a] === second[b]
          ? lengths[a + 1][b + 1] + 1
          : Math.max(lengths[a + 1][b], lengths[a][b + 1]);
    }
  }
  const places = [new Set<number>(), new Set<number>()];
  for (let a = 0, b = 0; a < first.length && b < second.length;) {
    if (first[a] === second[b]) {
      places[0].add(a++);
      places[1].add(b++);
    } else if (lengths[a + 1][b] >= lengths[a][b + 1]) a++;
    else b++;
  }
  return places;
}

/** Each text in pieces that join to give it back. */
export function diffWords(first: string, second: string): Piece[][] {
  // Splitting at a captured word leaves the words at the odd places.
  const texts = [first, second].map((text) => text.split(WORD));
  const [firstWords, secondWords] = texts.map((pieces) =>
    pieces.filter((_, at) => at % 2 === 1).map((word) => word.toLowerCase()),
  );
  const shared = sharedPlaces(firstWords, secondWords);
  return texts.map((pieces, side) =>
    pieces.map((text, at) => ({ text, differs: at % 2 === 1 && !shared[side].has(at >> 1) })),
  );
}
