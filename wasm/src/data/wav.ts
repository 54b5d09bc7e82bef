// Reads a WAV file by range. The libraries for this need all of it in memory.
import type { Reader } from '../worker/reader.js';
import { refuseForeign } from './forms.js';
import { badData, type DataFile, readRange, withReader } from './source.js';

const FORMAT = { pcm: 1, float: 3, aLaw: 6, muLaw: 7, extensible: 0xfffe };
const FILE_HEADER_BYTES = 12;
const CHUNK_HEADER_BYTES = 8;
const FORMAT_BYTES = { plain: 16, extensible: 26 };

/** A program that writes to a pipe cannot know the length, and puts 2 or 4 GiB in its place. */
const isUnknownLength = (bytes: number) =>
  bytes >= 0xffff_0000 || Math.abs(bytes - 2 ** 31) <= 2 ** 16;

/** Gives the value at a byte offset, from -1 to 1. */
type Decoder = (view: DataView, at: number, isLittle: boolean) => number;

/** G.711 stores a sign, an exponent of 3 bits and a mantissa of 4, with some bits inverted. */
function fromALaw(stored: number): number {
  const code = stored ^ 0x55;
  const [exponent, mantissa] = [(code >> 4) & 7, ((code & 15) << 4) + 8];
  const magnitude = exponent === 0 ? mantissa : (mantissa + 256) << (exponent - 1);
  return code & 128 ? magnitude : -magnitude;
}

function fromMuLaw(stored: number): number {
  const code = ~stored;
  const magnitude = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132;
  return code & 128 ? -magnitude : magnitude;
}

/** By format and bytes a value. */
const DECODERS: Record<string, Decoder | undefined> = {
  [`${FORMAT.pcm}/1`]: (view, at) => (view.getUint8(at) - 128) / 2 ** 7,
  [`${FORMAT.pcm}/2`]: (view, at, isLittle) => view.getInt16(at, isLittle) / 2 ** 15,
  [`${FORMAT.pcm}/3`]: (view, at, isLittle) =>
    (view.getInt16(isLittle ? at + 1 : at, isLittle) * 256 +
      view.getUint8(isLittle ? at : at + 2)) /
    2 ** 23,
  [`${FORMAT.pcm}/4`]: (view, at, isLittle) => view.getInt32(at, isLittle) / 2 ** 31,
  [`${FORMAT.float}/4`]: (view, at, isLittle) => view.getFloat32(at, isLittle),
  [`${FORMAT.float}/8`]: (view, at, isLittle) => view.getFloat64(at, isLittle),
  [`${FORMAT.aLaw}/1`]: (view, at) => fromALaw(view.getUint8(at)) / 2 ** 15,
  [`${FORMAT.muLaw}/1`]: (view, at) => fromMuLaw(view.getUint8(at)) / 2 ** 15,
};

function refuse(name: string, cause: string): never {
  return badData(`'${name}' cannot be read as WAV: ${cause}`);
}

function parseFormat(view: DataView, isLittle: boolean, name: string) {
  const field = (at: number) => view.getUint16(at, isLittle);
  const isExtensible = view.byteLength >= FORMAT_BYTES.plain && field(0) === FORMAT.extensible;
  if (view.byteLength < FORMAT_BYTES[isExtensible ? 'extensible' : 'plain']) {
    refuse(name, 'its header is damaged');
  }
  const [format, channels] = [field(isExtensible ? 24 : 0), field(2)];
  const [sampleRate, bytesPerSecond] = [4, 8].map((at) => view.getUint32(at, isLittle));
  const valueBytes = Math.ceil(field(14) / 8);
  const decode =
    DECODERS[`${format}/${valueBytes}`] ??
    refuse(name, `it has the format ${format}, with ${field(14)} bits a value; save it as PCM`);
  const frameBytes = channels * valueBytes;
  if (bytesPerSecond === 0 || bytesPerSecond !== sampleRate * frameBytes) {
    refuse(
      name,
      `its header is damaged, with ${channels} channels of ${valueBytes} bytes at ${sampleRate} ` +
        `Hz but ${bytesPerSecond} bytes a second`,
    );
  }
  return { channels, sampleRate, valueBytes, frameBytes, decode };
}

function parseHeader(reader: Reader, name: string) {
  const viewAt = (offset: number, size: number) =>
    new DataView(readRange(reader, offset, size, name).buffer);
  const textAt = (offset: number, size: number) =>
    String.fromCharCode(...readRange(reader, offset, size, name));
  const start = textAt(0, Math.min(reader.size, FILE_HEADER_BYTES));
  refuseForeign(name, start);
  if (!/^(RIFF|RIFX|RF64).{4}WAVE/s.test(start)) refuse(name, 'it does not begin like one');
  const isLittle = !start.startsWith('RIFX');

  let format: ReturnType<typeof parseFormat> | undefined;
  let longLength: number | undefined;
  for (let at = FILE_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= reader.size;) {
    const [id, size] = [textAt(at, 4), viewAt(at + 4, 4).getUint32(0, isLittle)];
    const offset = at + CHUNK_HEADER_BYTES;
    if (id === 'fmt ') {
      format = parseFormat(viewAt(offset, Math.min(size, FORMAT_BYTES.extensible)), isLittle, name);
    } else if (id === 'ds64') {
      longLength = Number(viewAt(offset + 8, 8).getBigUint64(0, true));
    } else if (id === 'data' && format) {
      const rest = reader.size - offset;
      const stated = longLength || (isUnknownLength(size) ? Math.min(size, rest) : size);
      // A recorder that never started leaves only the header that it had prepared.
      const bytes = rest === 0 ? 0 : stated;
      if (bytes > rest)
        refuse(name, `it is cut short, with ${rest} of its ${bytes} bytes of sound`);
      // Reaching the end makes a ZIP verify the file's checksum.
      textAt(reader.size - 1, 1);
      return { ...format, isLittle, offset, frames: Math.floor(bytes / format.frameBytes) };
    } else if (/[^ -~]/.test(id)) {
      break;
    }
    at = offset + size + (size % 2);
  }
  return refuse(name, `it is damaged or cut short before its ${format ? 'sound' : 'format'}`);
}

export class Wav {
  readonly header: ReturnType<typeof parseHeader>;
  private reader?: Reader;
  private last = { start: 0, bytes: new Uint8Array() };

  constructor(private readonly file: DataFile) {
    this.header = withReader(file, (reader) => parseHeader(reader, file.name));
  }

  /** Each channel's values from -1 to 1, for the frames from `first` up to `end`. */
  read(first: number, end: number): Float32Array[] {
    const { channels, offset, frameBytes, valueBytes, isLittle, decode } = this.header;
    const bytes = this.bytesAt(offset + first * frameBytes, (end - first) * frameBytes);
    const view = new DataView(bytes.buffer);
    return Array.from({ length: channels }, (_, channel) =>
      new Float32Array(end - first).map((_, frame) =>
        decode(view, frame * frameBytes + channel * valueBytes, isLittle),
      ),
    );
  }

  /** A later `read` opens the file again. */
  close() {
    this.reader?.close?.();
    this.reader = undefined;
    this.last = { start: 0, bytes: new Uint8Array() };
  }

  /** Resampled windows overlap, and a step back in a ZIP would unpack the file from its start. */
  private bytesAt(start: number, size: number) {
    const bytes = new Uint8Array(size);
    const skipped = start - this.last.start;
    const known = skipped < 0 ? [] : this.last.bytes.subarray(skipped, skipped + size);
    bytes.set(known);
    this.reader ??= this.file.open();
    if (known.length < size) this.reader.read(start + known.length, bytes.subarray(known.length));
    this.last = { start, bytes };
    return bytes;
  }
}
