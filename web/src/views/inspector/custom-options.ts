// An inspection gives only the size of a custom op's options. This fetches their bytes, by a few
// small reads of a file that the engine has already checked, however large that is.
import type { OperatorInfo } from 'bitpress';
import type { Subject } from './explorer';

/** Positions of fields in their tables, as in core/format/model/schema. */
const SLOTS = { subgraphs: 2, operators: 3, customOptions: 5, largeCustomOptionsOffset: 9 };

export async function readCustomOptions({ model, subgraph }: Subject, op: OperatorInfo) {
  const { container } = model.inspection;
  const start = container?.sections[container.section].offset ?? 0;
  const file = (model.bundle?.shown ?? model.file).slice(start);
  const read = (at: number, bytes: number) => file.slice(at, at + bytes).arrayBuffer();
  const view = async (at: number, bytes: number) => new DataView(await read(at, bytes));
  const uint16 = async (at: number) => (await view(at, 2)).getUint16(0, true);
  const int32 = async (at: number) => (await view(at, 4)).getInt32(0, true);
  const follow = async (at: number) => at + (await int32(at));

  /** Where a table's field lies, or 0 if it is left out. */
  async function fieldOf(table: number, slot: number): Promise<number> {
    const vtable = table - (await int32(table));
    const entry = 4 + 2 * slot;
    const offset = entry < (await uint16(vtable)) ? await uint16(vtable + entry) : 0;
    return offset && table + offset;
  }
  /** A vector's items follow its 4 bytes of length. */
  const itemOf = async (table: number, slot: number, index: number) =>
    follow((await follow(await fieldOf(table, slot))) + 4 + 4 * index);

  const graph = await itemOf(await follow(0), SLOTS.subgraphs, subgraph.index);
  const operator = await itemOf(graph, SLOTS.operators, op.index);
  const bytes = op.customOptionsBytes ?? 0;
  const field = await fieldOf(operator, SLOTS.customOptions);
  const vector = field && (await follow(field));
  if (vector && (await int32(vector)) > 0) return new Uint8Array(await read(vector + 4, bytes));
  // A large model keeps them behind the flatbuffer.
  const offset = await view(await fieldOf(operator, SLOTS.largeCustomOptionsOffset), 8);
  return new Uint8Array(await read(Number(offset.getBigUint64(0, true)), bytes));
}
