// The ways in which a generated decoder mixes tokens, other than plain attention. `g` is a graph of
// decoder-graph.mjs. `real` is what `realTokens` gives, since padding must leave every state as it is.

/** The FlexBuffer of `{ mode: 0 }`. */
const DELTA_OPTIONS = Uint8Array.of(
  ...new TextEncoder().encode('mode\0'),
  1,
  6,
  1,
  1,
  1,
  0,
  4,
  2,
  36,
  1,
);

const counting = (g, count) => g.constant([...Array(count).keys()], [1, count], 'int32');

/** Of shape [length, 1]: 0 for the padding at the end of a prefill, and 1 for any other token. */
export function realTokens(g, tokens) {
  const shape = [g.shapeOf(tokens)[1], 1];
  if (shape[0] === 1) return g.constant([1], shape);
  const pairs = [g.reshape(tokens, shape), g.integers([0])];
  return g.cast(g.op('NOT_EQUAL', pairs, shape, undefined, 'bool'), 'float32');
}

/** The float mask, with all but the last `window` tokens hidden too. */
export function slidingMask(g, mask, positions, window) {
  const [, , length, context] = g.shapeOf(mask);
  const oldest = g.map('SUB', g.reshape(positions, [length, 1]), g.integers([window]));
  const shape = [length, context];
  const isNear = g.op('GREATER', [counting(g, context), oldest], shape, undefined, 'bool');
  const choices = [0, -1e4].map((value) => g.constant([value], []));
  return g.map('ADD', mask, g.op('SELECT_V2', [isNear, ...choices], shape, undefined, 'float32'));
}

/** The keys and values that a prefill attends to: the ring's, and then its own. */
export const readRing = (g, rings, updates) =>
  rings.map((ring, at) => g.join([ring, updates[at]], 2 + at));

/** Routes each token's key and value to its slot by a one-hot matrix, and keeps the other slots. */
export function writeRing(g, [keys, values], [k, v], slots, real) {
  const [[length], size] = [g.shapeOf(slots), g.shapeOf(keys)[2]];
  const pairs = [g.reshape(slots, [length, 1]), counting(g, size)];
  const isSlot = g.op('EQUAL', pairs, [length, size], undefined, 'bool');
  const routes = g.map('MUL', g.cast(isSlot, 'float32'), real);
  const counts = g.op('SUM', [routes, g.integers([0])], [size]);
  const isNew = g.op('GREATER', [counts, g.constant([0], [])], [size], undefined, 'bool');
  const blend = (ring, factors, shape) => {
    const routed = g.op('BATCH_MATMUL', factors, g.shapeOf(ring), { adj_x: false });
    const inputs = [g.reshape(isNew, shape), routed, ring];
    return g.op('SELECT_V2', inputs, g.shapeOf(ring), undefined, 'float32');
  };
  return [
    blend(keys, [g.transpose(routes, [1, 0]), k], [1, 1, size, 1]),
    blend(values, [v, routes], [1, 1, 1, size]),
  ];
}

/** A causal convolution over three tokens of [1, length, width], and the last two of them. */
export function convolve(g, x, before, real) {
  const [, length, width] = g.shapeOf(x);
  const all = g.join([before, g.reshape(x, [1, 1, length, width])], 2);
  const weights = [
    g.weight(`${g.scope}taps`, [1, 1, 3, width]),
    g.weight(`${g.scope}bias`, [width]),
  ];
  const options = { padding: 'VALID', stride_w: 1, stride_h: 1, depth_multiplier: 1 };
  const mixed = g.op('DEPTHWISE_CONV_2D', [all, ...weights], [1, 1, length, width], options);
  const count = g.cast(g.op('SUM', [real, g.integers([0])], [1]), 'int32');
  const last = g.map('ADD', g.integers([0, 1]), count);
  return [
    g.reshape(mixed, g.shapeOf(x)),
    g.op('GATHER', [all, last], g.shapeOf(before), { axis: 2 }),
  ];
}

/** LiteRT-LM's custom op on values of [1, heads, length, depth], and the state that it leaves. */
export function deltaRule(g, x, values, state, real, { kvHeads, repeatsKeys }) {
  const [, heads, length, depth] = g.shapeOf(values);
  const project = (key, count) => g.dense(x, g.scope + key, count);
  // Keys no longer than 1 keep the state bounded.
  const [queries, keys] = ['queries', 'keys'].map((key) => {
    const bounded = g.map('TANH', project(key, kvHeads * depth));
    const scaled = g.map('MUL', bounded, g.constant([depth ** -0.5], []));
    const copies = Array(repeatsKeys ? heads / kvHeads : 1).fill(
      g.reshape(scaled, [1, length, kvHeads, depth]),
    );
    const byHead = g.reshape(g.join(copies, 3), [1, length, kvHeads * copies.length, depth]);
    return g.transpose(byHead, [0, 2, 1, 3]);
  });
  const [rates, decays] = ['rates', 'decays'].map((key) =>
    g.transpose(g.map('MUL', g.map('LOGISTIC', project(key, heads)), real), [0, 2, 1]),
  );
  const inputs = [
    queries,
    keys,
    values,
    rates,
    g.map('MUL', decays, g.constant([-0.2], [])),
    state,
  ];
  const op = { op: 'CUSTOM', customCode: 'gated_delta_update', customOptions: DELTA_OPTIONS };
  return g.several(op, inputs, [values, state]);
}
