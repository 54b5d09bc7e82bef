// The parts of the graph viewer that need no browser.
import { inspect } from 'bitpress';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { bottomOf, topOf, type Box } from '../../web/src/views/graph/geometry.js';
import { constantBytes, groupsIn, isGroup, outlineOf } from '../../web/src/views/graph/groups.js';
import { layerPaths } from '../../web/src/views/graph/layer-path.js';
import { layOut } from '../../web/src/views/graph/layout.js';
import { decodeAttributes } from '../../web/src/views/inspector/flexbuffer.js';
import { Graph } from '../support/models.js';

/** A chain with one op for each name. Those marked with "*" read the same weights. */
async function chainOf(names: string[]) {
  const graph = new Graph();
  const weights = graph.random([4, 4]);
  let last = graph.input([1, 4]);
  for (const marked of names) {
    const result = { shape: [1, 4], name: marked.replace('*', '') };
    last = marked.includes('*')
      ? graph.op('FULLY_CONNECTED', [last, weights, null], result)
      : graph.op('TANH', [last], result);
  }
  return (await inspect(await graph.output(last).build())).subgraphs[0];
}

const opsOf = (scope: string, count: number) =>
  Array.from({ length: count }, (_, at) => `${scope}/op_${at}`);
const blocksOf = (scope: string, blocks: number, ops: number) =>
  Array.from({ length: blocks }, (_, at) => opsOf(`${scope}/${at}`, ops)).flat();
const outlineText = async (names: string[]) =>
  outlineOf(await chainOf(names))
    .map((member) => (isGroup(member) ? `${member.title}:${member.ops.length}` : '.'))
    .join(' ');

describe('layer names', () => {
  test.each([
    ['model/dense_1/MatMul', 'model dense_1 MatMul'],
    ['a.Net/torch.nn.Sequential_blocks/b.Block_0/torch.nn.Linear_q_proj;3', 'Net blocks 0 q_proj'],
    ['/encoder/layer.11/attention/MatMul', 'encoder layer 11 attention MatMul'],
    ['blocks.3.attention', 'blocks 3 attention'],
    ['net/block2a_se_reduce/Conv2D', 'net block2a se_reduce Conv2D'],
    ['model/tf.compat.v1.pad/Pad', 'model tf.compat.v1.pad Pad'],
    ['net/one/Relu;net/two/Bias;net/one/Conv_quantized', 'net one Relu'],
    ['', ''],
  ])('%s', (name, scopes) => {
    expect(layerPaths([name])[0].join(' ')).toBe(scopes);
  });

  test('a fused op belongs to the layer under way, and not to an earlier one that it names', () => {
    const names = ['net/0/norm', 'net/0/norm;;net/1/q;;net/1/k;1', 'net/1/q;;net/0/q;;net/0/q;'];
    expect(layerPaths(names).map((path) => path[1])).toEqual(['0', '1', '1']);
  });
});

describe('groups', () => {
  test('scopes that hold most of the model open into their blocks', async () => {
    const names = [...opsOf('net/stem', 4), ...blocksOf('net/layers', 3, 12), 'out'];
    expect(await outlineText(names)).toBe('stem:4 layers/0:12 layers/1:12 layers/2:12 .');
  });

  test('the blocks of two halves are told apart', async () => {
    const names = ['encoder', 'decoder'].flatMap((half) => blocksOf(`net/${half}/layers`, 2, 9));
    expect(await outlineText(names)).toBe(
      'encoder/layers/0:9 encoder/layers/1:9 decoder/layers/0:9 decoder/layers/1:9',
    );
  });

  test('a small graph has none, and nor has one without scopes', async () => {
    for (const names of [blocksOf('net', 5, 6), Array(40).fill(''), opsOf('net', 40)])
      expect(groupsIn(outlineOf(await chainOf(names)))).toEqual([]);
  });

  test('a stray op joins the group around it, unless it has weights', async () => {
    const around = (stray: string) => [...opsOf('a', 5), stray, ...opsOf('a', 5)];
    const rest = blocksOf('b', 3, 10);
    expect(await outlineText([...around('cache'), ...rest])).toMatch(/^a:11 b\/0/);
    expect(await outlineText([...around('*dense'), ...rest])).toMatch(/^a:5 \. a:5 b\/0/);
  });

  test('shared weights count once', async () => {
    expect(constantBytes(await chainOf(['*a', '*b', 'c']), [0, 1, 2])).toBe(64);
  });

  test('whatever the names, each op appears once and in order, and keys are unique', async () => {
    const name = fc.array(fc.constantFrom('a', 'b', '0', '/', '/', ';', '.', '*'), {
      maxLength: 7,
    });
    const runs = fc.array(fc.tuple(name, fc.integer({ min: 3, max: 7 })), { minLength: 11 });
    const property = fc.asyncProperty(runs, async (parts) => {
      const names = parts.flatMap(([letters, count]) => Array(count).fill(letters.join('')));
      const outline = outlineOf(await chainOf(names));
      const leaves = (members: typeof outline): number[] =>
        members.flatMap((member) => (isGroup(member) ? leaves(member.members) : member));
      expect(leaves(outline)).toEqual([...names.keys()]);
      const groups = groupsIn(outline);
      for (const { ops, members } of groups) expect(leaves(members)).toEqual(ops);
      expect(new Set(groups.map(({ key }) => key)).size).toBe(groups.length);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('the layout', () => {
  const holds = (outer: Box, inner: Box) =>
    2 * Math.abs(outer.x - inner.x) <= outer.width - inner.width &&
    2 * Math.abs(outer.y - inner.y) <= outer.height - inner.height;
  const overlap = (a: Box, b: Box) =>
    2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
  const linksOf = (pairs: number[][]) => pairs.map(([from, to]) => ({ from, to }));

  test('a frame holds its members and nothing else, and links run downwards', () => {
    // Node 1 is a group that holds the group 3. Node 7 runs beside both.
    const shapes = [-1, -1, 1, 1, 3, 3, 1, -1, -1].map((parent) => ({ parent, height: 44 }));
    const links = linksOf(
      ['02', '24', '05', '45', '56', '07', '48', '68', '78'].map((pair) => [...pair].map(Number)),
    );
    const { nodes, frames, bends } = layOut(shapes, links);
    const inside = (frame: Box) => [...nodes.keys()].filter((node) => overlap(frame, nodes[node]));
    expect(frames.map(inside)).toEqual([
      [1, 2, 3, 4, 5, 6],
      [3, 4, 5],
    ]);
    for (const frame of frames)
      expect(inside(frame).every((node) => holds(frame, nodes[node]))).toBe(true);
    expect(nodes.filter((a) => nodes.some((b) => a !== b && overlap(a, b)))).toEqual([]);
    links.forEach(({ from, to }, link) => {
      const heights = [bottomOf(nodes[from]), ...bends[link], topOf(nodes[to])].map(({ y }) => y);
      expect(heights).toEqual(heights.toSorted((a, b) => a - b));
    });
  });

  test('a tensor that every block reads does not widen the graph block by block', () => {
    function widthOf(blocks: number) {
      const shapes = Array(blocks + 1).fill({ parent: -1, height: 58 });
      const pairs = [...shapes.keys()].slice(2).flatMap((to) => [
        [to - 1, to],
        [0, to],
      ]);
      const { left, right } = layOut(shapes, linksOf([[0, 1], ...pairs]));
      return right - left;
    }
    expect(widthOf(30)).toBe(widthOf(4));
  });
});

describe('FlexBuffers', () => {
  test('every kind of value is decoded', () => {
    // From the Python package's builder, since the JavaScript one writes some floats wrongly.
    const written = [
      'YmlnAGJsb2IAA2FiY2RvdWJsZQBmbGFnAGZsb2F0AGlubmVyAGxpc3QAA3R3bwADAQYABBQAARIBAQELKGxvbmcA',
      'RgcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH',
      'BwcHBwd0ZXh0AAhncsO2w59lcgB6ZXJvAAmem5ONiYRnHA4ACgAAAAAAAAABAAAAAAAAAAkAAAAAAAAAAQAAAAAA',
      'ABC+AAAAAAAAAJqZmZmZmbk/AAAAAAAAAAAAAACAtfjkPq0AAAAAAAAArQAAAAAAAABpAAAAAAAAAAAAAAAAAAAA',
      'C2QPaw8kLBQPUScB',
    ];
    const bytes = Buffer.from(written.join(''), 'base64');
    expect(Object.fromEntries(decodeAttributes(bytes)!)).toEqual({
      big: '1152921504606846977',
      blob: '3 bytes',
      double: '0.1',
      flag: 'false',
      float: '0.00001',
      inner: '{list: [1, two, null]}',
      long: `[${'7, '.repeat(64)}and 6 more]`,
      text: 'größer',
      zero: '0',
    });
  });

  test('other bytes give nothing, and so do lists that hold each other without end', () => {
    const LIST = 10 << 2;
    const doubling = Array(60).fill([2, 5, 6, LIST, LIST]).flat();
    const cases = [[], [1], [1, 0, 0, 0, 2, 0, 0, 0], [1, 0, LIST, 2, LIST, 1]];
    cases.push([2, 0, 0, 4, 4, ...doubling, 4, LIST, 1]);
    for (const bytes of cases) expect(decodeAttributes(Uint8Array.from(bytes))).toBeUndefined();
  });
});
