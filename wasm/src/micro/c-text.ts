// Values as C source. Text from a model appears only through `stringLiteral`, never in a comment.

const BYTES_PER_LINE = 16;

const HEX_BYTES = Array.from(
  { length: 256 },
  (_, byte) => `0x${byte.toString(16).padStart(2, '0')},`,
);

/** Valid in C and C++, and clear of the identifiers that they reserve. */
export function identifier(name: string): string {
  const words = name.replace(/[^A-Za-z0-9]+/g, '_').replace(/^_|_$/g, '');
  return /^[A-Za-z]/.test(words) ? words : `model_${words}`.replace(/_$/, '');
}

/** Octal escapes end after three digits, unlike hexadecimal ones, and so does every trigraph. */
export function stringLiteral(text: string): string {
  const characters = Array.from(new TextEncoder().encode(text), (byte) => {
    const character = String.fromCharCode(byte);
    return /[\w :;,./-]/.test(character) ? character : `\\${byte.toString(8).padStart(3, '0')}`;
  });
  return `"${characters.join('')}"`;
}

/** Nine digits tell any two float32 values apart. */
export const floatLiteral = (value: number) => `${value.toExponential(8)}f`;

export function byteLines(bytes: Uint8Array): string[] {
  const lines = [];
  for (let start = 0; start < bytes.length; start += BYTES_PER_LINE) {
    const line = bytes.subarray(start, start + BYTES_PER_LINE);
    lines.push(`    ${Array.from(line, (byte) => HEX_BYTES[byte]).join(' ')}`);
  }
  return lines;
}
