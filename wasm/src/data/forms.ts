// Tells the form of a data file from its name or its first bytes.
import { BitpressError } from '../errors.js';

export type Form = 'npy' | 'zip' | 'image' | 'wav' | 'raw' | 'csv' | 'json' | 'jsonl' | 'pickle';

const BY_NAME: [RegExp, Form][] = [
  [/\.(png|jpe?g|jfif|webp|bmp|gif|tiff?|avif)$/i, 'image'],
  [/\.wave?$/i, 'wav'],
  [/\.(bin|raw)$/i, 'raw'],
  [/\.(csv|tsv)$/i, 'csv'],
  [/\.json$/i, 'json'],
  [/\.(jsonl|ndjson)$/i, 'jsonl'],
];

/** On a file's first bytes, read as Latin-1. */
const BY_CONTENT: [RegExp, Form][] = [
  [/^\x93NUMPY/, 'npy'],
  [/^PK\W\W/, 'zip'],
  [
    /^(\x89PNG|\xff\xd8\xff|RIFF.{4}WEBP|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|.{4}ftypavi[fs])/s,
    'image',
  ],
  [/^(RIFF|RIFX|RF64).{4}WAVE/s, 'wav'],
  [/^\x80/, 'pickle'],
  [/^(\xef\xbb\xbf)?\s*[[{]/, 'json'],
];

const TO_PICTURE = 'Convert it to JPEG or PNG';
const TO_SOUND = 'Convert it to WAV';
const TO_TABLE = 'Convert it to CSV or .npy';

/** Formats that samples often come in, but that no decoder of ours reads: by name and by content. */
const FOREIGN: { format: string; advice: string; name: RegExp; start?: RegExp }[] = [
  {
    format: 'an HEIC picture',
    advice: TO_PICTURE,
    name: /\.hei[cf]$/i,
    start: /^.{4}ftyp(he[iv][cxms]|m[is]f1)/s,
  },
  {
    format: 'a JPEG XL picture',
    advice: TO_PICTURE,
    name: /\.jxl$/i,
    start: /^(\xff\n|\0{3}\fJXL )/,
  },
  {
    format: 'an MP3 recording',
    advice: TO_SOUND,
    name: /\.mp3$/i,
    start: /^(ID3[^ -~\s]\0|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/,
  },
  { format: 'a FLAC recording', advice: TO_SOUND, name: /\.flac$/i, start: /^fLaC[\0\x80]/ },
  { format: 'an Ogg recording', advice: TO_SOUND, name: /\.(ogg|oga|opus)$/i, start: /^OggS\0/ },
  {
    format: 'an AIFF recording',
    advice: TO_SOUND,
    name: /\.aif[cf]?$/i,
    start: /^FORM.{4}AIF[CF]/s,
  },
  { format: 'an M4A recording', advice: TO_SOUND, name: /\.m4a$/i, start: /^.{4}ftypM4A/s },
  {
    format: 'an MP4 or WebM file',
    advice: 'Convert its sound to WAV, or its frames to JPEG or PNG',
    name: /\.(mp4|mov|webm)$/i,
    start: /^(.{4}ftyp(iso|mp4|qt|3gp)|.E\xdf\xa3)/s,
  },
  { format: 'a Parquet table', advice: TO_TABLE, name: /\.parquet$/i, start: /^PAR1[^ -~\s]/ },
  { format: 'an HDF5 file', advice: TO_TABLE, name: /\.(h5|hdf5)$/i, start: /^\x89HDF/ },
  {
    format: 'a spreadsheet',
    advice: 'Save it as CSV',
    name: /\.(xlsx?|ods)$/i,
    start: /^\xd0\xcf.\xe0/s,
  },
];

function foreignText(name: string, found?: (typeof FOREIGN)[number]) {
  return found && `'${name}' is ${found.format}, which Bitpress cannot read. ${found.advice}`;
}

/** What a file of this name is and what to convert it to, if it is of a well-known format. */
export const foreignByName = (name: string) =>
  foreignText(
    name,
    FOREIGN.find((own) => own.name.test(name)),
  );

/** The same by a file's first bytes, since its extension may be wrong. */
export const foreignByContent = (name: string, start: string) =>
  foreignText(
    name,
    FOREIGN.find((own) => own.start?.test(start)),
  );

export function refuseForeign(name: string, start: string) {
  const message = foreignByContent(name, start);
  if (message) throw new BitpressError('bad-data', message);
}

export const formByName = (name: string) => BY_NAME.find(([pattern]) => pattern.test(name))?.[1];
export const formByContent = (start: string) =>
  BY_CONTENT.find(([pattern]) => pattern.test(start))?.[1];
export const promisesArrays = (name: string) => /\.(npy|npz|zip)$/i.test(name);

export const isTextName = (name: string) => /\.(txt|text|md)$/i.test(name);

/** Whether a file of this name is read when it lies in a folder of samples. */
export const isDataName = (name: string) =>
  formByName(name) !== undefined || promisesArrays(name) || isTextName(name);
