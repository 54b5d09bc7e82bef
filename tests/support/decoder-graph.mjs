// The graphs of a Llama-style decoder, op for op as litert-torch exports one, without its weights.
// Options give it the ports and the states of the other families.
import {
  convolve,
  deltaRule,
  readRing,
  realTokens,
  slidingMask,
  writeRing,
} from './decoder-mixers.mjs';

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
 * @property {'float32' | 'float16' | 'bool'} [maskType]
 * @property {'positions' | 'scalar' | 'parameters'} [starts] What tells where the caches are written:
 *   the positions, the first of them as a scalar, or `param_tensor` in a composite op.
 * @property {boolean} [normsAfterBlocks]
 * @property {number} [perLayer] The width of each layer's own embedding.
 * @property {'convolution' | 'delta'} [mixer] What every other layer has in place of attention.
 * @property {boolean} [repeatsKeys] Gives the delta rule a copy of its query and key for each head.
 * @property {number} [window] How many tokens every other layer attends to.
 * @property {number} [ring] The length of those layers' caches, which are then ring buffers.
 * @property {boolean} [slicesRing] Decoding then writes a slice, and does not select among all slots.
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
    join(parts, axis) {
      const extent = parts.reduce((sum, part) => sum + graph.shapeOf(part)[axis], 0);
      return graph.op('CONCATENATION', parts, graph.shapeOf(parts[0]).with(axis, extent), { axis });
    },
    /** An op with a result in the shape of each of `like`. */
    several(description, inputs, like) {
      const outputs = like.map((tensor) =>
        add(`${graph.scope}result_${subgraph.tensors.length}`, { shape: graph.shapeOf(tensor) }),
      );
      subgraph.operators.push({ ...description, inputs, outputs });
      return outputs;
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

function embed(g, tokens, { vocabulary, width }, table = 'embedding') {
  const length = g.shapeOf(tokens)[1];
  const inputs = [g.reshape(tokens, [length]), g.weight(table, [vocabulary, width])];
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
function cacheStarts(g, positions, asScalar) {
  const firstOf = (x) => (g.shapeOf(x)[0] === 1 ? x : g.slice(x, 0, 1));
  if (asScalar) {
    // The shape of a scalar is a constant without elements.
    const first = g.reshape(firstOf(positions), []);
    const zeros = Array(4).fill(g.constant([0], [], 'int32'));
    return [2, 3].map((axis) => g.op('PACK', zeros.with(axis, first), [4], { values_count: 4 }));
  }
  const first = firstOf(g.cast(positions, 'float32'));
  const zeros = Array(4).fill(g.constant([0]));
  return [2, 3].map((axis) => g.cast(g.join(zeros.with(axis, first), 0), 'int32'));
}

const writeCaches = (g, caches, updates, starts) =>
  caches.map((cache, at) => g.map('DYNAMIC_UPDATE_SLICE', cache, updates[at], starts[at]));

/** The same in one composite op, at the start that the parameters give. */
function writeByParameters(g, addGraph, caches, updates, parameters) {
  const [body, index] = addGraph('cache_update');
  const inputs = [...caches, ...updates, parameters];
  const own = inputs.map((input, at) =>
    body.input(`operand_${at}`, g.shapeOf(input), input === parameters ? 'int32' : 'float32'),
  );
  const starts = cacheStarts(body, body.reshape(own[4], [7]), true);
  for (const cache of writeCaches(body, own.slice(0, 2), own.slice(2, 4), starts)) {
    body.output('cache', cache);
  }
  const options = {
    name: 'cache_update',
    composite_attributes: NORM_ATTRIBUTES,
    decomposition_subgraph_index: index,
  };
  return g.several({ op: 'STABLEHLO_COMPOSITE', options }, inputs, caches);
}

/** The scores are [1, kvHeads, group * length, columns], and the mask [1, 1, length, columns]. */
function hide(g, scores, mask, { heads, kvHeads, maskType }) {
  const [, , length, columns] = g.shapeOf(mask);
  const byHead = g.reshape(scores, [kvHeads, heads / kvHeads, length, columns]);
  const masked =
    maskType === 'bool'
      ? g.op(
          'SELECT_V2',
          [mask, byHead, g.constant([-1e4], [])],
          g.shapeOf(byHead),
          undefined,
          'float32',
        )
      : g.map('ADD', byHead, maskType === 'float16' ? g.cast(mask, 'float32') : mask);
  return g.reshape(masked, g.shapeOf(scores));
}

/** The states of a layer, as the names and shapes of their ports. */
export function statesOf({ width, heads, kvHeads, context, mixer, ring }, layer) {
  const depth = width / heads;
  if (mixer && layer % 2 === 0) {
    const convolution = [`kv_cache_c_${layer}`, [1, 1, 2, width]];
    const recurrent = [`kv_cache_r_${layer}`, [1, heads, depth, depth]];
    return mixer === 'delta' ? [convolution, recurrent] : [convolution];
  }
  const slots = (layer % 2 === 0 && ring) || context;
  return [
    [`kv_cache_k_${layer}`, [1, kvHeads, slots, depth]],
    [`kv_cache_v_${layer}`, [1, kvHeads, depth, slots]],
  ];
}

function addSignature(g, design, length, norm, addGraph) {
  const { width, hidden, layers, heads, kvHeads, vocabulary, context } = design;
  const { maskType, perLayer, mixer, window, ring } = design;
  const [depth, group] = [width / heads, heads / kvHeads];
  const isDecode = g.signature.key === 'decode';
  const first = design.separateEmbedder
    ? g.input('embeddings', [1, length, width])
    : g.input('tokens', [1, length], 'int32');
  const layerRows = perLayer && g.input('per_layer_embeddings', [1, length, layers, perLayer]);
  const positions = g.input('input_pos', [length], 'int32');
  const ports = Array.from({ length: layers }, (_, layer) => statesOf(design, layer));
  const states = ports.map((own) => own.map(([name, shape]) => g.input(name, shape)));
  const mask = g.input('mask', [1, 1, length, context], maskType);
  const localMask = ring
    ? g.input('local_mask', [1, 1, length, isDecode ? ring : ring + length], maskType)
    : window && slidingMask(g, mask, positions, window);
  const hasParameters = design.starts === 'parameters';
  const parameters = hasParameters && g.input('param_tensor', [1, 1, 1, 7], 'int32');

  let x = design.separateEmbedder ? first : embed(g, first, design);
  const real = (mixer || ring) && realTokens(g, first);
  const rotate = rotaryEmbedding(g, positions, depth);
  const starts = !hasParameters && cacheStarts(g, positions, design.starts === 'scalar');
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
  const byToken = (y) =>
    isDecode
      ? g.reshape(y, [1, width])
      : g.reshape(g.transpose(g.reshape(y, [1, heads, length, depth]), [0, 2, 1, 3]), g.shapeOf(x));
  const giveStates = (layer, values) =>
    values.forEach((value, at) => g.output(ports[layer][at][0], value));

  /** Gives nothing for a prefill's last layer: with no logits, only its caches are read. */
  function attend(y, layer) {
    const isLocal = window && layer % 2 === 0;
    const fused = g.dense(y, `${g.scope}qkv`, (heads + 2 * kvHeads) * depth);
    const qkv = g.reshape(fused, [1, length, kvHeads, (group + 2) * depth]);
    const k = rotate(byHead(g.slice(qkv, group * depth, depth), kvHeads, [0, 2, 1, 3]));
    const v = byHead(g.slice(qkv, (group + 1) * depth, depth), kvHeads, [0, 2, 3, 1]);
    let caches;
    let read;
    if (isLocal && ring) {
      const slots = g.map('FLOOR_MOD', positions, g.integers([ring]));
      if (!isDecode) read = readRing(g, states[layer], [k, v]);
      caches =
        isDecode && design.slicesRing
          ? writeCaches(g, states[layer], [k, v], cacheStarts(g, slots, true))
          : writeRing(g, states[layer], [k, v], slots, real);
    } else {
      caches = hasParameters
        ? writeByParameters(g, addGraph, states[layer], [k, v], parameters)
        : writeCaches(g, states[layer], [k, v], starts);
    }
    giveStates(layer, caches);
    if (!isDecode && layer === layers - 1) return undefined;

    const [keys, values] = read ?? caches;
    const q = rotate(byHead(g.slice(qkv, 0, group * depth), heads, [0, 2, 1, 3]));
    const rows = [1, kvHeads, group * length];
    const all = [...rows, g.shapeOf(keys)[2]];
    const scaled = g.reshape(g.map('MUL', q, g.constant([depth ** -0.5], [])), [...rows, depth]);
    const scores = g.op('BATCH_MATMUL', [scaled, keys], all, { adj_y: true });
    const masked = hide(g, scores, isLocal ? localMask : mask, design);
    const shares = g.op('SOFTMAX', [masked], all, { beta: 1 });
    return byToken(g.op('BATCH_MATMUL', [shares, values], [...rows, depth], { adj_y: true }));
  }

  function mix(y, layer) {
    const [before, memory] = states[layer];
    const [convolved, recent] = convolve(g, g.dense(y, `${g.scope}input`, width), before, real);
    if (mixer === 'convolution') {
      giveStates(layer, [recent]);
      return g.map('MUL', convolved, g.dense(y, `${g.scope}mixer_gate`, width));
    }
    const values = byHead(convolved, heads, [0, 2, 1, 3]);
    const [mixed, learned] = deltaRule(g, y, values, memory, real, design);
    giveStates(layer, [recent, learned]);
    return byToken(mixed);
  }

  const addBlock = (y, key) => {
    const result = g.dense(y, g.scope + key, width);
    if (!design.normsAfterBlocks) return g.map('ADD', x, result);
    return g.map('ADD', x, norm(g.reshape(result, g.shapeOf(x)), `${g.scope}${key}_norm`));
  };
  for (let layer = 0; layer < layers; layer++) {
    const scope = (g.scope = `layer_${layer}/`);
    const mixed = (mixer && layer % 2 === 0 ? mix : attend)(norm(x, `${scope}norm_1`), layer);
    if (mixed === undefined) return;
    x = addBlock(mixed, 'output');

    const normed = norm(x, `${scope}norm_2`);
    const gate = g.dense(normed, `${scope}gate`, hidden);
    const swish = g.map('MUL', gate, g.map('LOGISTIC', gate));
    x = addBlock(g.map('MUL', swish, g.dense(normed, `${scope}up`, hidden)), 'down');
    if (!perLayer) continue;
    const rows = g.reshape(layerRows, [1, length, layers * perLayer]);
    const opened = g.map('LOGISTIC', g.dense(x, `${scope}layer_gate`, perLayer));
    x = addBlock(g.map('MUL', opened, g.slice(rows, layer * perLayer, perLayer)), 'layer_output');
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
    const addBody = (name) => [addGraph(`${name}.impl_${graphs.length}`), graphs.length - 1];
    signed.forEach((g, at) => {
      const norm = (x, key) => {
        const [shape, gain] = [g.shapeOf(x), g.weight(key, [design.width])];
        if (design.spelledOutNorms) return rmsNorm(g, x, gain);
        const [body, index] = addBody('odml.rms_norm');
        body.output('y', rmsNorm(body, body.input('x', shape), body.input('gain', [design.width])));
        return g.op('STABLEHLO_COMPOSITE', [x, gain], shape, {
          name: 'odml.rms_norm',
          composite_attributes: NORM_ATTRIBUTES,
          decomposition_subgraph_index: index,
        });
      };
      addSignature(g, design, design.prefill[at] ?? 1, norm, addBody);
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

/** @param {DecoderDesign} design */
export const describePerLayerEmbedder = ({ vocabulary, layers, perLayer = 0 }) =>
  describe((addGraph) => {
    const g = addGraph('per_layer_embedder');
    const table = { vocabulary, width: layers * perLayer };
    const rows = embed(g, g.input('token_ids', [1, 1], 'int32'), table, 'layer_embedding');
    g.output('embeddings', g.reshape(rows, [1, 1, layers, perLayer]));
    return [g];
  });
