// Models for the tests of the graph.
import { Graph, SAME } from '../support/models.js';

export const BLOCKS = 6;
export const WIDTH = 48;

const torch = (...modules: string[]) =>
  ['__main__.Net', ...modules.map((module) => `torch.nn.${module}`)].join('/');

/**
 * Blocks of six ops, named as PyTorch's converter names them. Each holds `attention` and `mlp`, of
 * three ops with one square weight. All read one mask. Block 2 has weights that quantize badly.
 */
export function blocksModel() {
  const graph = new Graph(9);
  const shape = [1, WIDTH];
  let stream = graph.input(shape, { name: 'tokens' });
  const mask = graph.op('LOGISTIC', [stream], { shape, name: 'mask' });
  for (let block = 0; block < BLOCKS; block++) {
    for (const part of ['attention', 'mlp']) {
      const scope = torch('ModuleList_layers', `Block_${block}`, `Part_${part}`);
      const result = (count: number) => ({ shape, name: `${scope};${count}` });
      const weights = graph.random([WIDTH, WIDTH], { name: `${part}_weights_${block}` }, 0.1);
      if (block === 2) (graph.subgraph.tensors[weights].data as Float32Array)[0] = 9;
      const dense = graph.op('FULLY_CONNECTED', [stream, weights, null], result(1));
      const gated =
        part === 'mlp'
          ? graph.op('TANH', [dense], result(2))
          : graph.op('MUL', [dense, mask], result(2));
      stream = graph.op('ADD', [stream, gated], result(3));
    }
  }
  return graph.output(graph.op('TANH', [stream], { shape, name: 'pooled' })).build();
}

/** Two branches from one stem, each to an output of its own. */
export function forkModel(rightName = 'right') {
  const graph = new Graph(10);
  const shape = [1, 4, 4, 8];
  const operands = [
    graph.input([1, 4, 4, 2], { name: 'picture' }),
    graph.random([8, 3, 3, 2], { name: 'kernel' }),
    graph.random([8], { name: 'offsets' }),
  ];
  const options = { ...SAME, fused_activation_function: 'RELU6' };
  const stem = graph.op('CONV_2D', operands, { shape, name: 'stem' }, options);
  const left = graph.op('TANH', [stem], { shape, name: 'left' });
  const tip = graph.op('NEG', [left], { shape, name: 'tip' });
  return graph.output(tip, graph.op('ABS', [stem], { shape, name: rightName })).build();
}

/** A composite, then a custom op for each of `options`. */
export function attributesModel(
  composite: Uint8Array,
  options: Uint8Array[],
  offsetBuffers = false,
) {
  const [graph, body] = [new Graph(11), new Graph(12, 'body_')];
  body.output(body.op('TANH', [body.input([4])], [4]));
  let last = graph.op('STABLEHLO_COMPOSITE', [graph.input([4])], [4], {
    name: 'odml.rms_norm',
    decomposition_subgraph_index: 1,
    composite_attributes: [...composite],
  });
  options.forEach((customOptions, at) => {
    last = graph.op('CUSTOM', [last], [4], undefined, { customCode: `Mine${at}`, customOptions });
  });
  const subgraphs = [graph.output(last).subgraph, body.subgraph];
  return graph.build({ subgraphs }, { offsetBuffers });
}
