// Reads a layer's place in its network from the name that a converter gave it.

/** PyTorch's converter writes a module as "package.Class_attribute". */
const TORCH_MODULE = /^[^A-Z]*\.([A-Z][^_]*)(?:_(.+))?$/;

/** Keras has few scopes, and puts the block into the layer's own name: "block1a_dwconv". */
const KERAS_BLOCK = /^(.*?(?:block|stage)_?\d+[a-z]?)_(.+)$/;

/** Only a dot beside a number parts scopes, as in "blocks.3.attention" but not in "tf.math.add". */
const NUMBERED = /\.(?=\d)|(?<=\.\d+)\./;

const DEEPEST_SCOPE = 24;

function partsOf(scope: string): string[] {
  const module = TORCH_MODULE.exec(scope);
  if (module) return [module[2] ?? module[1]];
  return KERAS_BLOCK.exec(scope)?.slice(1) ?? scope.split(NUMBERED);
}

/** The names of fused ops are joined by semicolons. A counter or a suffix may follow the last. */
const fusedPaths = (name: string) =>
  name
    .split(';')
    .filter((one, at) => at === 0 || /[/.]/.test(one))
    .map((one) => one.split('/').filter(Boolean).flatMap(partsOf).slice(0, DEEPEST_SCOPE));

interface Scope {
  /** The position of the latest op in it. */
  lastUse: number;
  inner: Map<string, Scope>;
}

/**
 * Some of a fused op's names come from other layers, with which it shares a constant or a reshape.
 * At each depth the scope that most names agree on wins, but of those that have had ops already
 * only the latest takes part.
 */
function agreedPath(candidates: string[][], root: Scope): string[] {
  let paths = candidates;
  let outer: Scope | undefined = root;
  for (let depth = 0; paths.length > 1 && depth < DEEPEST_SCOPE; depth++) {
    const used: Scope['inner'] | undefined = outer?.inner;
    const uses = paths.map((path) => used?.get(path[depth])?.lastUse ?? -1);
    const latest = uses.reduce((a, b) => Math.max(a, b));
    const votes = new Map<string, number>();
    paths.forEach(({ [depth]: scope }, at) => {
      if (uses[at] < 0 || uses[at] === latest) votes.set(scope, (votes.get(scope) ?? 0) + 1);
    });
    const [winner] = [...votes].reduce((best, next) => (next[1] > best[1] ? next : best));
    paths = paths.filter((path) => path[depth] === winner);
    outer = used?.get(winner);
  }
  return paths[0];
}

/** The scopes of each op, outermost first, given the ops' names in run order. */
export function layerPaths(names: string[]): string[][] {
  const root: Scope = { lastUse: 0, inner: new Map() };
  return names.map((name, position) => {
    const path = agreedPath(fusedPaths(name), root);
    let outer = root;
    for (const part of path) {
      const scope = outer.inner.get(part) ?? { lastUse: position, inner: new Map() };
      scope.lastUse = position;
      outer.inner.set(part, scope);
      outer = scope;
    }
    return path;
  });
}
