import { isValue, valueOf } from './csv-rows.js';

/** A class's index or name, as the data has it. */
export type Label = number | string;

/** One label for each sample. An array is one. */
export interface LabelList {
  readonly length: number;
  at(index: number): Label | undefined;
}

const MOST_CLASSES = 2 ** 16;

export function labelOf(cell: string): Label | undefined {
  if (cell === '') return undefined;
  return isValue(cell) ? valueOf(cell) : cell;
}

/** A table's column of labels, at two bytes a row. */
export class LabelColumn implements LabelList {
  length = 0;
  /** Too many distinct values to be classes, as in a regression's targets. */
  overflowed = false;
  private codes = new Uint16Array(1024);
  private readonly codeOf = new Map<string, number>();
  private readonly labels: (Label | undefined)[] = [];

  add(cell: string) {
    let code = this.codeOf.get(cell);
    this.overflowed ||= code === undefined && this.labels.length === MOST_CLASSES;
    if (this.overflowed) return;
    if (code === undefined) {
      // A part of a string keeps all of it alive, which a copy does not.
      const own = structuredClone(cell);
      code = this.labels.push(labelOf(own)) - 1;
      this.codeOf.set(own, code);
    }
    if (this.length === this.codes.length) {
      const grown = new Uint16Array(2 * this.length);
      grown.set(this.codes);
      this.codes = grown;
    }
    this.codes[this.length++] = code;
  }

  at = (index: number) => this.labels[this.codes[index]];
}
