// Decodes FlexBuffers, in which custom and composite ops keep their attributes.
import { fromByteWidth } from 'flatbuffers/mjs/flexbuffers/bit-width-util.js';
import { Reference } from 'flatbuffers/mjs/flexbuffers/reference.js';
import { plural } from '../../lib/format';
import { upTo } from '../../lib/numbers';

const MOST_READS = 1_000_000;
const LONGEST_LIST = 64;

/** Makes the library safe on a file's bytes, since it checks nothing itself. */
class GuardedView extends DataView<ArrayBuffer> {
  private reads = 0;

  /** Each value has a type byte, so this ends a buffer whose parts refer to each other many times. */
  override getUint8(offset: number): number {
    if (++this.reads > MOST_READS) throw new RangeError('The FlexBuffer has too many values.');
    return super.getUint8(offset);
  }

  /** The library adds these to numbers, which fails in any map with a double and a string. */
  override getBigUint64(offset: number, littleEndian?: boolean): bigint {
    const value = super.getBigUint64(offset, littleEndian);
    return value > Number.MAX_SAFE_INTEGER ? value : (Number(value) as unknown as bigint);
  }
}

function rootOf(bytes: Uint8Array): Reference {
  // The library reads type bytes behind a typed vector too, which has none, so it needs room there.
  const padded = new Uint8Array(2 * bytes.length);
  padded.set(bytes);
  // A FlexBuffer ends with its root's value, the root's type, and the value's width in bytes.
  const [type, width] = bytes.subarray(-2);
  if (![1, 2, 4, 8].includes(width)) throw new RangeError('The FlexBuffer has no root.');
  const view = new GuardedView(padded.buffer);
  return new Reference(view, bytes.length - 2 - width, fromByteWidth(width), type, '');
}

/** The fewest digits that give the same float32, so that 1e-5 is not shown as 0.00000999999974. */
function formatFloat(value: number): string {
  const shorter = upTo(9).map((digits) => Number(value.toPrecision(digits + 1)));
  return String(shorter.find((candidate) => Math.fround(candidate) === value) ?? value);
}

/** The library's own `toObject` turns a float of 0 into null, so only its keys are used. */
const entriesOf = (map: Reference) =>
  Object.keys(map.toObject() as object).map((key): [string, string] => [
    key,
    // `get` takes a key too, though its declaration says otherwise.
    textOf(map.get(key as unknown as number)),
  ]);

function textOf(value: Reference): string {
  if (value.isMap()) {
    const entries = entriesOf(value).map(([key, text]) => `${key}: ${text}`);
    return `{${entries.join(', ')}}`;
  }
  if (value.isVector()) {
    const length = value.length();
    const items = upTo(Math.min(length, LONGEST_LIST)).map((at) => textOf(value.get(at)));
    return `[${items.join(', ')}${length > LONGEST_LIST ? `, and ${length - LONGEST_LIST} more` : ''}]`;
  }
  if (value.isBlob()) return plural(value.length(), 'byte');
  const float = value.floatValue();
  return float === null ? String(value.toObject()) : formatFloat(float);
}

/** The names and values in a map or a list, or undefined if the bytes are neither. */
export function decodeAttributes(bytes: Uint8Array): [string, string][] | undefined {
  try {
    const root = rootOf(bytes);
    if (root.isMap()) return entriesOf(root);
    return root.isVector() ? [['values', textOf(root)]] : undefined;
  } catch {
    // A custom op may keep anything in its options, so bytes of another form are no fault.
    return undefined;
  }
}
