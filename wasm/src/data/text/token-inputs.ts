// What a text model's inputs are for, by their usual names, and their values for a run of tokens.
import { elementCount } from '../../arrays.js';
import type { NdArray } from '../../types/common.js';
import type { PortInfo, SignatureInfo, SubgraphInfo } from '../../types/inspection.js';
import { patternOf } from '../shapes.js';

export type Role = 'ids' | 'mask' | 'segments' | 'positions';

/** The first that matches counts: "token_type_ids" are no token ids. */
const ROLES: [RegExp, Role][] = [
  [/mask/i, 'mask'],
  [/segment|type_?ids?/i, 'segments'],
  [/position|(^|_)pos(_|:|$)/i, 'positions'],
  [/(^|_|input|word|token)ids(_|:|$)|tokens/i, 'ids'],
];

export function roleOf(port: PortInfo, { inputs }: SignatureInfo): Role | undefined {
  const named = (name: string) => ROLES.find(([pattern]) => pattern.test(name))?.[1];
  const isOnlyIndices = inputs.length === 1 && /^int(32|64)$/.test(port.type) && !port.scale;
  return named(port.name) ?? named(port.tensorName) ?? (isOnlyIndices ? 'ids' : undefined);
}

export const idsInput = (signature: SignatureInfo) =>
  signature.inputs.find((port) => roleOf(port, signature) === 'ids');

/** Undefined where it takes any number of tokens. */
export function fixedLength(port: PortInfo): number | undefined {
  const length = patternOf(port).at(-1) ?? 1;
  return length < 0 ? undefined : length;
}

export interface TokenRun {
  ids: number[];
  /** Of a pair of texts: the segment id of each token. */
  segments?: number[];
  /** With its padding. */
  length: number;
  padId: number;
  /** A token sees only those before it. */
  isCausal: boolean;
}

/** The input's shape for one run, or undefined if it has no place for each of `length` tokens. */
export function shapeFor(port: PortInfo, role: Role, length: number): number[] | undefined {
  const pattern = patternOf(port);
  const tokenAxes = role === 'mask' && pattern.length > 2 ? 2 : 1;
  const shape = pattern.map((extent, axis) =>
    extent >= 0 ? extent : axis >= pattern.length - tokenAxes ? length : 1,
  );
  const counts = [length, length ** tokenAxes];
  return shape.at(-1) === length && counts.includes(elementCount(shape)) ? shape : undefined;
}

/** A float mask with axes for heads or queries is added to the scores. Others hold 1 and 0. */
export function valuesFor(port: PortInfo, role: Role, run: TokenRun): NdArray {
  const { ids, segments, length, padId, isCausal } = run;
  const shape = shapeFor(port, role, length) as number[];
  const [seen, hidden] = shape.length > 2 && port.type === 'float32' ? [0, -Infinity] : [1, 0];
  const data = new Float32Array(elementCount(shape));
  const hasQueries = isCausal && data.length > length;
  const valueAt = {
    ids: (at: number) => ids[at] ?? padId,
    segments: (at: number) => segments?.[at] ?? 0,
    positions: (at: number) => at,
    mask: (at: number) =>
      at % length < ids.length && (!hasQueries || at % length <= at / length) ? seen : hidden,
  }[role];
  return { type: 'float32', shape, data: data.map((_, at) => valueAt(at)) };
}

/** The rows of the largest table in which the input's ids are looked up. */
export function vocabularyOf({ tensors, operators }: SubgraphInfo, port: PortInfo) {
  const indices = new Set([port.tensor]);
  const rows: number[] = [];
  for (const { op, inputs, outputs } of operators) {
    if (!inputs.some((tensor) => indices.has(tensor))) continue;
    const table = tensors[inputs[op === 'EMBEDDING_LOOKUP' ? 1 : 0]];
    if (/^(GATHER|GATHER_ND|EMBEDDING_LOOKUP)$/.test(op)) {
      if (table.shape.length === 2 && !indices.has(table.index)) rows.push(table.shape[0]);
    } else {
      for (const tensor of outputs)
        if (/^int(32|64)$/.test(tensors[tensor].type)) indices.add(tensor);
    }
  }
  return rows.length > 0 ? Math.max(...rows) : undefined;
}
