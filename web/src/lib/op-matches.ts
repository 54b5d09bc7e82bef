// Ties the ops of a model to the entries that `matchRules` gives for them.
import type { MatchedOp, OperatorInfo, SubgraphInfo } from 'bitpress';
import { namesOfOp, tensorsAt } from './operators';

const scopeOf = (subgraph: SubgraphInfo, op: OperatorInfo) =>
  tensorsAt(subgraph, op.outputs)
    .map(({ name }) => `${name};`)
    .join('');

const opsIn = (matches: MatchedOp[], { index }: SubgraphInfo) =>
  matches.filter(({ subgraph, op }) => subgraph === index && op !== undefined);

/** `floatIndex` is that of a layer in a report. */
export const matchAt = (matches: MatchedOp[], subgraph: number, floatIndex: number | undefined) =>
  floatIndex === undefined
    ? undefined
    : matches.find((match) => match.subgraph === subgraph && match.op === floatIndex);

/** For a model without a report: the entry with exactly this op's outputs, if there is only one. */
export function matchByOutputs(matches: MatchedOp[], subgraph: SubgraphInfo, op: OperatorInfo) {
  const scope = scopeOf(subgraph, op);
  const alike = subgraph.operators.filter((other) => scopeOf(subgraph, other) === scope);
  return alike.length === 1
    ? opsIn(matches, subgraph).find((match) => match.scope === scope)
    : undefined;
}

/**
 * The entry of each op of the original, by the op's index. Rules see the model without the ops that
 * only compute constants, so indices shift, but the ops of one kind keep their order.
 */
export function matchesOfOriginal(matches: MatchedOp[], subgraph: SubgraphInfo) {
  const byKind = Map.groupBy(opsIn(matches, subgraph), ({ operation }) => operation);
  const found = new Map<number, MatchedOp>();
  for (const [kind, ops] of Map.groupBy(subgraph.operators, ({ op }) => op)) {
    const entries = byKind.get(kind) ?? [];
    const byScope = Map.groupBy(ops, (op) => scopeOf(subgraph, op));
    if (entries.length === ops.length)
      ops.forEach(({ index }, at) => found.set(index, entries[at]));
    else {
      for (const entry of opsIn(matches, subgraph)) {
        const [op, twin] = byScope.get(entry.scope) ?? [];
        if (op && !twin) found.set(op.index, entry);
      }
    }
  }
  return found;
}

/** Each op that a rule can match, with the name that the page shows for it. */
export const namedMatches = (matches: MatchedOp[], subgraphs: SubgraphInfo[]) =>
  subgraphs.flatMap((subgraph) =>
    [...matchesOfOriginal(matches, subgraph)].map(([index, match]) => ({
      match,
      shortName: namesOfOp(subgraph, subgraph.operators[index]).shortName,
    })),
  );

export type NamedMatch = ReturnType<typeof namedMatches>[number];
