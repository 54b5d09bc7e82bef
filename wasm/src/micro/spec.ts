// Reads TFLite Micro's compression spec.
import { isFileInput, readText } from '../engine/files.js';
import { BitpressError, messageOf } from '../errors.js';
import type { WholeFile } from '../types/common.js';
import type { CompressionSpec } from '../types/compression.js';

/** `TensorRequest` of core/propose/compress/compress.h. */
interface TensorRequest {
  subgraph: number;
  tensor: number;
  indexBits: number;
  tableAxis?: number;
}

const SINGLE_TABLE = -1;
const MAX_INDEX = 2 ** 31 - 1;

function refuse(place: string, problem: string): never {
  throw new BitpressError('bad-argument', `${place} ${problem}`);
}

function fieldsOf(value: unknown, place: string, allowed: string[]): Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    refuse(place, `must be a mapping with ${allowed.join(', ')}`);
  }
  const unknown = Object.keys(value).find((key) => !allowed.includes(key));
  if (unknown !== undefined)
    refuse(place, `has '${unknown}', where ${allowed.join(', ')} can stand`);
  return value as Record<string, unknown>;
}

function wholeNumber(fields: Record<string, unknown>, key: string, place: string): number {
  const value = fields[key];
  if (value === undefined) refuse(place, `has no ${key}`);
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MAX_INDEX)
    return value;
  refuse(place, `has ${key} ${JSON.stringify(value)}, which is not a whole number from 0 up`);
}

function tableAxis(lut: Record<string, unknown>, place: string): number | undefined {
  if (!('per_channel' in lut)) return 'per_tensor' in lut ? SINGLE_TABLE : undefined;
  if ('per_tensor' in lut) refuse(place, 'has both per_tensor and per_channel');
  return wholeNumber(
    fieldsOf(lut.per_channel, `${place}, under per_channel,`, ['axis']),
    'axis',
    place,
  );
}

function readEntry(entry: unknown, position: number): TensorRequest {
  const place = `Entry ${position + 1} of the spec`;
  const fields = fieldsOf(entry, place, ['subgraph', 'tensor', 'compression']);
  if (!Array.isArray(fields.compression) || fields.compression.length !== 1) {
    refuse(place, 'must list exactly one method under compression');
  }
  const method = fieldsOf(fields.compression[0], `${place}, under compression,`, ['lut']);
  const lut = fieldsOf(method.lut, `${place}, under lut,`, [
    'index_bitwidth',
    'per_tensor',
    'per_channel',
  ]);
  return {
    subgraph: wholeNumber(fields, 'subgraph', place),
    tensor: wholeNumber(fields, 'tensor', place),
    indexBits: wholeNumber(lut, 'index_bitwidth', place),
    tableAxis: tableAxis(lut, place),
  };
}

async function parseYaml(file: WholeFile): Promise<unknown> {
  const [{ parse }, text] = await Promise.all([import('yaml'), readText(file)]);
  try {
    return parse(text, { merge: true });
  } catch (error) {
    refuse('The spec is not valid YAML:', messageOf(error).split('\n')[0].replace(/:$/, ''));
  }
}

export async function readSpec(spec: CompressionSpec | WholeFile): Promise<TensorRequest[]> {
  const { tensors } = fieldsOf(isFileInput(spec) ? await parseYaml(spec) : spec, 'The spec', [
    'tensors',
  ]);
  if (!Array.isArray(tensors) || tensors.length === 0) refuse('The spec', 'lists no tensors');
  return tensors.map(readEntry);
}
