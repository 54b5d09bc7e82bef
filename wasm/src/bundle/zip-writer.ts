// Lays out an uncompressed ZIP whose entries are streamed. The libraries for this either hold the
// entries in memory, or put sizes and checksums behind the data, and fflate has no ZIP64.
import { type Contents, heldContents, joinContents } from '../engine/contents.js';

/** Models are mapped in place. MediaPipe aligns them to 4 bytes, and their weights assume 16. */
const ALIGNMENT = 16;

const SIGNATURE = {
  ...{ localHeader: 0x04034b50, directoryEntry: 0x02014b50 },
  ...{ end: 0x06054b50, end64: 0x06064b50, endLocator64: 0x07064b50 },
};
const FIELD = { zip64: 1, padding: 0xd935 };
const VERSION = { plain: 20, zip64: 45 };
const NAME_IS_UTF8 = 0x800;
/** 2 January 1980, so that the same entries always give the same bytes. */
const DATE = 0x22;
const SEE_ZIP64 = { bytes: 0xffffffff, entries: 0xffff };
const END_64_BYTES_AFTER_LENGTH = 44;

export interface ZipEntry {
  name: string;
  contents: Contents;
  /** The CRC-32 of the contents. */
  checksum: number;
}

const littleEndian = (width: number) => (value: number) =>
  Array.from({ length: width }, (_, at) => Math.floor(value / 256 ** at) % 256);
const [u16, u32, u64] = [2, 4, 8].map(littleEndian);
const narrow = (value: number) => u32(Math.min(value, SEE_ZIP64.bytes));
const extraField = (id: number, bytes: number[]) => [...u16(id), ...u16(bytes.length), ...bytes];

/** Holds those of the values that do not fit in 32 bits. */
function zip64Field(values: number[]) {
  const wide = values.filter((value) => value >= SEE_ZIP64.bytes);
  return wide.length > 0 ? extraField(FIELD.zip64, wide.flatMap(u64)) : [];
}

function headersOf({ name, contents: { size }, checksum }: ZipEntry, offset: number) {
  const nameBytes = [...new TextEncoder().encode(name)];
  const wide = zip64Field([size, size, offset]);
  const version = u16(wide.length > 0 ? VERSION.zip64 : VERSION.plain);
  // The zeros are the method, which is "stored", and the time of day.
  const shared = [
    ...[version, u16(NAME_IS_UTF8), u16(0), u16(0), u16(DATE)],
    ...[u32(checksum), narrow(size), narrow(size), u16(nameBytes.length)],
  ].flat();
  const localHeader = (padding: number) => {
    const extra = [zip64Field([size, size]), extraField(FIELD.padding, Array(padding).fill(0))];
    return [u32(SIGNATURE.localHeader), shared, u16(extra.flat().length), nameBytes, ...extra];
  };
  const unaligned = offset + localHeader(0).flat().length;
  // The zeros are the comment's length, the disk, and the file's two kinds of attributes.
  const central = [
    ...[u32(SIGNATURE.directoryEntry), version, shared, u16(wide.length)],
    ...[u16(0), u16(0), u16(0), u32(0), narrow(offset), nameBytes, wide],
  ];
  const padding = (ALIGNMENT - (unaligned % ALIGNMENT)) % ALIGNMENT;
  return { local: localHeader(padding).flat(), central: central.flat() };
}

/** The zeros are numbers of disks, and the length of the comment. */
function endRecords(entries: number, size: number, offset: number) {
  const count = u16(Math.min(entries, SEE_ZIP64.entries));
  const end = [u32(SIGNATURE.end), u32(0), count, count, narrow(size), narrow(offset), u16(0)];
  if (entries < SEE_ZIP64.entries && offset + size < SEE_ZIP64.bytes) return end.flat();
  return [
    ...[u32(SIGNATURE.end64), u64(END_64_BYTES_AFTER_LENGTH)],
    ...[u16(VERSION.zip64), u16(VERSION.zip64), u64(0)],
    ...[entries, entries, size, offset].map(u64),
    ...[u32(SIGNATURE.endLocator64), u32(0), u64(offset + size), u32(1)],
    ...end,
  ].flat();
}

/** The ZIP starts with `leadingZeros` bytes of padding, which its offsets count. */
export function zipContents(entries: ZipEntry[], leadingZeros: number): Contents {
  const held = (bytes: number[]) => heldContents(Uint8Array.from(bytes));
  const parts = [heldContents(new Uint8Array(leadingZeros))];
  const directory: number[][] = [];
  let offset = leadingZeros;
  for (const entry of entries) {
    const { local, central } = headersOf(entry, offset);
    parts.push(held(local), entry.contents);
    directory.push(central);
    offset += local.length + entry.contents.size;
  }
  const listed = directory.flat();
  const end = endRecords(entries.length, listed.length, offset);
  return joinContents([...parts, held(listed), held(end)]);
}
