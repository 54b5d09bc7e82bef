// Gathers a subgraph's ops into nested groups, by the scopes in their names.
import type { OperatorInfo, SubgraphInfo } from 'bitpress';
import { sum } from '../../lib/numbers';
import { constantBehind, namesOfOp, tensorsAt, weightsOf } from '../../lib/operators';
import { layerPaths } from './layer-path';

/** A graph of up to this many ops is easier to read without groups. */
const LARGEST_FLAT_GRAPH = 30;
const SMALLEST_GROUP = 3;
/** How many ops of other names a group takes in at a stretch, such as conversions and outputs. */
const LONGEST_GAP = 3;
/** A scope with a larger share of the ops would hide the model's structure, so it is no group. */
const LARGEST_SHARE = 0.4;
/** A scope with a larger share only wraps the model, so titles leave it out. */
const WRAPPER_SHARE = 0.9;

/** Its ops are consecutive in run order, so folding it cannot make a cycle. */
export interface Group {
  /** Unique in its subgraph, and the same in a quantized copy. */
  key: string;
  title: string;
  /** All that it holds, at any depth. */
  ops: number[];
  members: Member[];
}

/** A group, or the index of an op. */
export type Member = Group | number;

interface Placed {
  op: OperatorInfo;
  path: string[];
}

/** Constants, and the ops that only unpack them, are part of the ops that read them. */
export function isDrawn(subgraph: SubgraphInfo, op: OperatorInfo): boolean {
  const [result] = tensorsAt(subgraph, op.outputs);
  return !result || !constantBehind(subgraph, result);
}

/** Splits ops where their scope at `depth` changes. An op with weights never joins another scope. */
function runsOf(subgraph: SubgraphInfo, ops: Placed[], depth: number): Placed[][] {
  const runs: Placed[][] = [];
  for (let start = 0, end = 1; start < ops.length; start = end++) {
    const { path } = ops[start];
    const isInScope = (other: Placed) => other.path[depth] === path[depth];
    for (let next = end; next < ops.length && next <= end + LONGEST_GAP; next++) {
      if (isInScope(ops[next])) end = next + 1;
      else if (path.length <= depth || weightsOf(subgraph, ops[next].op)) break;
    }
    const adopted = ({ op }: Placed) => ({ op, path: path.slice(0, depth + 1) });
    runs.push(ops.slice(start, end).map((one) => (isInScope(one) ? one : adopted(one))));
  }
  return runs;
}

/** A number alone says little, so a title then starts further out. */
function titleOf(scopes: string[], from: number): string {
  let start = Math.min(from, scopes.length - 1);
  while (start > 0 && /^\d/.test(scopes[start])) start--;
  return scopes.slice(start).join('/');
}

function buildOutline(subgraph: SubgraphInfo): Member[] {
  const drawn = subgraph.operators.filter((op) => isDrawn(subgraph, op));
  if (drawn.length <= LARGEST_FLAT_GRAPH) return drawn.map(({ index }) => index);
  const indicesOf = (run: Placed[]) => run.map(({ op }) => op.index);
  const occurrences = new Map<string, number>();

  function groupOf(run: Placed[], depth: number, titleFrom: number): Group {
    const scopes = run[0].path.slice(0, depth + 1);
    const name = scopes.join('/');
    const occurrence = occurrences.get(name) ?? 0;
    occurrences.set(name, occurrence + 1);
    return {
      key: `${occurrence}:${name}`,
      title: titleOf(scopes, titleFrom),
      ops: indicesOf(run),
      members: membersOf(run, depth + 1, depth + 1, true),
    };
  }

  function membersOf(ops: Placed[], depth: number, titleFrom: number, isNested: boolean): Member[] {
    return runsOf(subgraph, ops, depth).flatMap((run): Member[] => {
      if (run.length < SMALLEST_GROUP) return indicesOf(run);
      const share = run.length / drawn.length;
      const isWhole = share > LARGEST_SHARE || (isNested && run.length === ops.length);
      // These ops lie directly in the scope above. They form a group only if that scope did not.
      const isLoose = run[0].path.length <= depth;
      if (isLoose && (isWhole || isNested || depth === 0)) return indicesOf(run);
      if (!isWhole) return [groupOf(run, depth, titleFrom)];
      return membersOf(run, depth + 1, share > WRAPPER_SHARE ? depth + 1 : titleFrom, isNested);
    });
  }

  const paths = layerPaths(drawn.map((op) => namesOfOp(subgraph, op).name));
  const placed = drawn.map((op, at) => ({ op, path: paths[at] }));
  return membersOf(placed, 0, 0, false);
}

const outlines = new WeakMap<SubgraphInfo, Member[]>();

/** The outermost groups and the ops outside any, in run order. */
export function outlineOf(subgraph: SubgraphInfo): Member[] {
  const outline = outlines.get(subgraph) ?? buildOutline(subgraph);
  outlines.set(subgraph, outline);
  return outline;
}

export const isGroup = (member: Member) => typeof member !== 'number';

/** At any depth, each before those inside it. */
export const groupsIn = (members: Member[]): Group[] =>
  members.filter(isGroup).flatMap((group) => [group, ...groupsIn(group.members)]);

/** What the constants of these ops take in the file. A buffer that several read counts once. */
export function constantBytes(subgraph: SubgraphInfo, ops: number[]): number {
  const buffers = new Map<number, number>();
  for (const op of ops) {
    for (const input of tensorsAt(subgraph, subgraph.operators[op].inputs)) {
      const constant = constantBehind(subgraph, input);
      if (constant) buffers.set(constant.buffer, constant.bytes);
    }
  }
  return sum([...buffers.values()]);
}
