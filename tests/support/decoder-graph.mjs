// The graphs of a Llama-style decoder, op for op as litert-torch exports one, without its weights.

const EPSILON = 1e-5;
const ROPE_BASE = 10_000;

/** The FlexBuffer of `{ epsilon }`. */
const NORM_ATTRIBUTES = [
  ...new TextEncoder().encode('epsilon\0'),
  ...[1, 9, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0],
  ...new Uint8Array(Float32Array.of(EPSILON).buffer),
  ...[14, 5, 38, 1],
];

/**
 * @typedef {object} DecoderDesign
 * @property {number} width
 * @property {number} hidden The width inside the feed-forward block.
 * @property {number} layers
 * @property {number} heads
 * @property {number} kvHeads
 * @property {number} vocabulary
 * @property {number} context
 * @property {number[]} prefill The length of each prefill signature.
 * @property {boolean} tied Whether the last product shares the embedding table.
 * @property {boolean} spelledOutNorms In place of `odml.rms_norm` composites.
 * @property {boolean} separateEmbedder The decoder then takes `embeddings` in place of `tokens`.
 */

/** One subgraph, whose weights come from `bufferOf(name, shape)`. */
function newGraph(name, bufferOf) {
  const subgraph = { name, tensors: [], operators: [], inputs: [], outputs: [] };
  const signature = { key: name, inputs: [], outputs: [] };
  const add = (label, more) => subgraph.tensors.push({ name: `${name}/${label}`, ...more }) - 1;
  const weights = new Map();
  const graph = {
    subgraph,
    signature,
    scope: '',
    shapeOf: (tensor) => subgraph.tensors[tensor].shape,
    input(port, shape, type = 'float32') {
      const tensor = add(port, { name: `${name}_${port}:0`, shape, type });
      subgraph.inputs.push(tensor);
      signature.inputs.push({ name: port, tensor });
      return tensor;
    },
    output(port, tensor) {
      subgraph.outputs.push(tensor);
      signature.outputs.push({ name: port, tensor });
    },
    weight(key, shape) {
      if (!weights.has(key)) weights.set(key, add(key, { shape, buffer: bufferOf(key, shape) }));
      return weights.get(key);
    },
    constant: (data, shape = [data.length], type = 'float32') =>
      add(`constant_${subgraph.tensors.length}`, { shape, data, type }),
    integers: (data) => graph.constant(data, [data.length], 'int32'),
    op(op, inputs, shape, options, type = subgraph.tensors[inputs[0]].type) {
      const label = `${graph.scope}${op.toLowerCase()}_${subgraph.tensors.length}`;
      const output = add(label, { shape, type });
      subgraph.operators.push({ op, inputs, outputs: [output], options });
      return output;
    },
    /** An op whose result has the shape of its first operand. */
    map: (op, ...inputs) => graph.op(op, inputs, graph.shapeOf(inputs[0])),
    cast: (x, type) => graph.op('CAST', [x], graph.shapeOf(x), undefined, type),
    reshape: (x, shape) => graph.op('RESHAPE', [x, graph.integers(shape)], shape),
    /** Of the last axis. */
    slice(x, start, size) {
      const outer = graph.shapeOf(x).slice(0, -1);
      const [begin, shape] = [outer.map(() => 0).concat(start), outer.concat(size)];
      return graph.op('SLICE', [x, graph.integers(begin), graph.integers(shape)], shape);
    },
    transpose(x, order) {
      const shape = order.map((axis) => graph.shapeOf(x)[axis]);
      return graph.op('TRANSPOSE', [x, graph.integers(order)], shape);
    },
    dense(x, key, outputs) {
      const shape = graph.shapeOf(x);
      const inputs = [x, graph.weight(key, [outputs, shape.at(-1)]), null];
      return graph.op('FULLY_CONNECTED', inputs, shape.with(-1, outputs), { keep_num_dims: true });
    },
  };
  return graph;
}

function rmsNorm(g, x, gain) {
  const shape = g.shapeOf(x).with(-1, 1);
  const mean = g.op('MEAN', [g.map('MUL', x, x), g.integers([2])], shape, { keep_dims: true });
  const scale = g.map('RSQRT', g.map('ADD', mean, g.constant([EPSILON], [])));
  return g.map('MUL', g.map('MUL', x, scale), gain);
}

function embed(g, tokens, { vocabulary, width }) {
  const length = g.shapeOf(tokens)[1];
  const inputs = [g.reshape(tokens, [length]), g.weight('embedding', [vocabulary, width])];
  const rows = g.op('EMBEDDING_LOOKUP', inputs, [length, width], undefined, 'float32');
  return g.reshape(rows, [1, length, width]);
}

/** Gives the function that turns [1, heads, length, depth] by the positions' angles. */
function rotaryEmbedding(g, positions, depth) {
  const [[length], half] = [g.shapeOf(positions), depth / 2];
  const rates = Array.from({ length: half }, (_, at) => ROPE_BASE ** (-at / half));
  const steps = g.cast(g.reshape(positions, [1, length, 1]), 'float32');
  const angles = g.op('MUL', [steps, g.constant(rates, [1, 1, half])], [1, length, half]);
  const [cos, sin] = [g.map('COS', angles), g.map('SIN', angles)];
  return (x) => {
    const [a, b] = [g.slice(x, 0, half), g.slice(x, half, half)];
    const first = g.map('SUB', g.map('MUL', a, cos), g.map('MUL', b, sin));
    const second = g.map('ADD', g.map('MUL', b, cos), g.map('MUL', a, sin));
    return g.op('CONCATENATION', [first, second], g.shapeOf(x), { axis: 3 });
  };
}

/** Where keys, and then values, go in their caches. */
function cacheStarts(g, positions) {
  const steps = g.cast(positions, 'float32');
  const first = g.shapeOf(steps)[0] === 1 ? steps : g.slice(steps, 0, 1);
  const zeros = Array(4).fill(g.constant([0]));
  return [2, 3].map((axis) =>
    g.cast(g.op('CONCATENATION', zeros.with(axis, first), [4], { axis: 0 }), 'int32'),
  );
}

function addSignature(g, design, length, norm) {
  const { width, hidden, layers, heads, kvHeads, vocabulary, context } = design;
  const [depth, group] = [width / heads, heads / kvHeads];
  const isDecode = g.signature.key === 'decode';
  const first = design.separateEmbedder
    ? g.input('embeddings', [1, length, width])
    : g.input('tokens', [1, length], 'int32');
  const positions = g.input('input_pos', [length], 'int32');
  const caches = Array.from({ length: layers }, (_, layer) => [
    g.input(`kv_cache_k_${layer}`, [1, kvHeads, context, depth]),
    g.input(`kv_cache_v_${layer}`, [1, kvHeads, depth, context]),
  ]);
  const mask = g.input('mask', [1, 1, length, context]);

  let x = design.separateEmbedder ? first : embed(g, first, design);
  const rotate = rotaryEmbedding(g, positions, depth);
  const starts = cacheStarts(g, positions);
  // With one token, the exporter's transposes fold into reshapes.
  const byHead = (y, count, order) => {
    const shape = [1, length, count, depth];
    if (isDecode) {
      return g.reshape(
        y,
        order.map((axis) => shape[axis]),
      );
    }
    return g.transpose(g.shapeOf(y)[2] === count ? y : g.reshape(y, shape), order);
  };
  for (let layer = 0; layer < layers; layer++) {
    const scope = (g.scope = `layer_${layer}/`);
    const fused = g.dense(norm(x, `${scope}norm_1`), `${scope}qkv`, (heads + 2 * kvHeads) * depth);
    const qkv = g.reshape(fused, [1, length, kvHeads, (group + 2) * depth]);
    const k = rotate(byHead(g.slice(qkv, group * depth, depth), kvHeads, [0, 2, 1, 3]));
    const v = byHead(g.slice(qkv, (group + 1) * depth, depth), kvHeads, [0, 2, 3, 1]);
    const [keys, values] = [k, v].map((update, at) =>
      g.map('DYNAMIC_UPDATE_SLICE', caches[layer][at], update, starts[at]),
    );
    g.output(`kv_cache_k_${layer}`, keys);
    g.output(`kv_cache_v_${layer}`, values);
    // A prefill has no logits, so nothing reads the rest of its last layer.
    if (!isDecode && layer === layers - 1) return;

    const q = rotate(byHead(g.slice(qkv, 0, group * depth), heads, [0, 2, 1, 3]));
    const rows = [1, kvHeads, group * length];
    const scaled = g.reshape(g.map('MUL', q, g.constant([depth ** -0.5], [])), [...rows, depth]);
    const scores = g.op('BATCH_MATMUL', [scaled, keys], [...rows, context], { adj_y: true });
    const masked = g.map('ADD', g.reshape(scores, [kvHeads, group, length, context]), mask);
    const flat = g.reshape(masked, [...rows, context]);
    const shares = g.op('SOFTMAX', [flat], [...rows, context], { beta: 1 });
    const mixed = g.op('BATCH_MATMUL', [shares, values], [...rows, depth], { adj_y: true });
    const byToken = isDecode
      ? g.reshape(mixed, [1, width])
      : g.reshape(
          g.transpose(g.reshape(mixed, [1, heads, length, depth]), [0, 2, 1, 3]),
          g.shapeOf(x),
        );
    x = g.map('ADD', x, g.dense(byToken, `${scope}output`, width));

    const normed = norm(x, `${scope}norm_2`);
    const gate = g.dense(normed, `${scope}gate`, hidden);
    const swish = g.map('MUL', gate, g.map('LOGISTIC', gate));
    const inner = g.map('MUL', swish, g.dense(normed, `${scope}up`, hidden));
    x = g.map('ADD', x, g.dense(inner, `${scope}down`, width));
  }
  g.scope = '';
  const head = design.tied ? 'embedding' : 'head';
  g.output('logits', g.dense(norm(x, 'final_norm'), head, vocabulary));
}

/** A description without `buffers`, and the weights that belong in its buffers 1, 2 and so on. */
function describe(addGraphs) {
  /** @type {{ name: string, shape: number[] }[]} */
  const weights = [];
  const bufferOf = (name, shape) =>
    weights.findIndex((weight) => weight.name === name) + 1 || weights.push({ name, shape });
  const graphs = [];
  const signed = addGraphs((name) => graphs[graphs.push(newGraph(name, bufferOf)) - 1], graphs);
  /** @type {import('bitpress').ModelDescription} */
  const description = {
    subgraphs: graphs.map(({ subgraph }) => subgraph),
    signatures: signed.map(({ signature }, subgraph) => ({ ...signature, subgraph })),
  };
  return { description, weights };
}

/** @param {DecoderDesign} design */
export const describeDecoder = (design) =>
  describe((addGraph, graphs) => {
    const signed = [...design.prefill.map((length) => `prefill_${length}`), 'decode'].map(addGraph);
    signed.forEach((g, at) => {
      addSignature(g, design, design.prefill[at] ?? 1, (x, key) => {
        const [shape, gain] = [g.shapeOf(x), g.weight(key, [design.width])];
        if (design.spelledOutNorms) return rmsNorm(g, x, gain);
        const body = addGraph(`odml.rms_norm.impl_${graphs.length}`);
        body.output('y', rmsNorm(body, body.input('x', shape), body.input('gain', [design.width])));
        return g.op('STABLEHLO_COMPOSITE', [x, gain], shape, {
          name: 'odml.rms_norm',
          composite_attributes: NORM_ATTRIBUTES,
          decomposition_subgraph_index: graphs.length - 1,
        });
      });
    });
    return signed;
  });

/** @param {DecoderDesign} design */
export const describeEmbedder = (design) =>
  describe((addGraph) => {
    const g = addGraph('embedder');
    g.output('embeddings', embed(g, g.input('token_ids', [1, 1], 'int32'), design));
    return [g];
  });
