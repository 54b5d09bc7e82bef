// The tables of docs/op-support.md come from the op rows. `vitest -u` rewrites the page.
import { opSupport, type IntegerKernel, type OpSupport, type WeightStorage } from 'bitpress';
import { expect, test } from 'vitest';

const line = (cells: string[]) => `| ${cells.join(' | ')} |`;
const table = (header: string[], rows: string[][]) =>
  [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');

const kernel = (cell?: IntegerKernel) =>
  cell ? `v${cell.version}/${cell.runtime.replace(/\.0$/, '')}` : 'no';
const storages = (list: WeightStorage[] = []) =>
  list.join(', ').replaceAll('-blocks', ' in blocks') || 'no';
const micro = (row: OpSupport) =>
  (['int8', 'int16'] as const).filter((type) => row[type]?.micro).join(', ') || 'no';

function page(rows: OpSupport[]) {
  const weights = rows
    .filter(({ weightOnly }) => weightOnly.length > 0)
    .map((row) => [
      row.op,
      ...[row.int8?.weights, row.int16?.weights, row.dynamic].map(storages),
      `float16, ${storages(row.weightOnly)}`,
    ]);
  const alike = new Map<string, string[]>();
  for (const row of rows.toSorted((a, b) => (a.op < b.op ? -1 : 1))) {
    const cells = [row.constraint, kernel(row.int8), kernel(row.int16), micro(row)].join(' | ');
    alike.set(cells, [...(alike.get(cells) ?? []), row.op]);
  }
  const activations = [...alike].map(([cells, ops]) => [ops.join(', '), cells]);
  return `# Op support

What Bitpress can quantize, op by op. Every other op, custom ops included, stays in float32 with its
options intact. A test generates this page from \`opSupport()\`.

## Weights

${table(['Op', 'With int8 activations', 'With int16 activations', 'Dynamic', 'Weight-only'], weights)}

A static EMBEDDING_LOOKUP stores its table in the activations' type, with one scale. The static
LSTM and SVDF have [schemes of their own](quantization.md#constraints). GATHER and
GATHER_ND have weights where they read a [large constant](quantization.md#modes).

## Activations

Each cell gives the op version that the type needs and the first release of the runtime that runs
it; weights and options can raise both. [Quantization](quantization.md#constraints) explains the
constraints.

${table(['Op', 'Constraint', 'int8', 'int16', 'On TFLite Micro'], activations)}
`;
}

test('docs/op-support.md is current', async () => {
  await expect(page(await opSupport())).toMatchFileSnapshot('../../../docs/op-support.md');
});
