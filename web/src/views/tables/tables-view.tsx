import { signal } from '@preact/signals';
import { useMemo, useState } from 'preact/hooks';
import { formatCount, plural } from '../../lib/format';
import { keptState } from '../../lib/kept-state';
import { select, selection } from '../../state/selection';
import { searchRows } from '../../ui/column';
import { Empty } from '../../ui/empty';
import { SearchBox } from '../../ui/search-box';
import { Segmented } from '../../ui/segmented';
import { VirtualTable } from '../../ui/virtual-table';
import type { Subject } from '../inspector/explorer';
import { SubgraphSelect } from '../inspector/subgraph-select';
import * as file from './file-listings';
import { opListing, tensorListing } from './graph-listings';
import type { Listing } from './listing';

const LISTINGS = {
  Tensors: tensorListing,
  Ops: opListing,
  Buffers: file.bufferListing,
  'Op codes': file.opCodeListing,
  Signatures: file.signatureListing,
  Metadata: file.metadataListing,
  Compressed: file.compressionListing,
};

export type TableName = keyof typeof LISTINGS;

export const chosenTable = signal<TableName>('Tensors');

const useQuery = keptState('');

/** An op that is selected elsewhere shows in a table of tensors as its output. */
function selectedRow({ subgraph }: Subject, { rows, itemOf }: Listing) {
  const wanted = selection.value;
  if (!wanted || !itemOf) return undefined;
  const output = wanted.kind === 'op' ? subgraph.operators[wanted.index].outputs[0] : undefined;
  return rows.find((row) => {
    const item = itemOf(row);
    if (item?.subgraph !== subgraph.index) return false;
    return item.index === (item.kind === wanted.kind ? wanted.index : output);
  });
}

export function TablesView(subject: Subject) {
  const { model, subgraph } = subject;
  const names = (Object.keys(LISTINGS) as TableName[]).filter(
    (name) => name !== 'Compressed' || model.compressed.length > 0,
  );
  const name = names.includes(chosenTable.value) ? chosenTable.value : 'Tensors';
  const [query, setQuery] = useQuery(model.setup);
  const table = useMemo(() => LISTINGS[name](subject), [name, model, subgraph]);
  const { columns, itemOf } = table;
  const rows = useMemo(
    () =>
      searchRows(
        table.rows,
        (row) =>
          columns.map(({ value, alias }) => `${value(row) ?? ''} ${alias?.(row) ?? ''}`).join(' '),
        query,
      ),
    [table, query],
  );
  const total = plural(table.rows.length, 'row');

  // Some rows, such as empty buffers, stand for no item, yet the arrow keys must pass them.
  const [blank, setBlank] = useState<unknown>();
  function onSelect(row: unknown) {
    const item = itemOf?.(row);
    setBlank(item ? undefined : row);
    select(item, item?.subgraph);
  }

  return (
    <>
      <div class="toolbar">
        <Segmented
          label="Table"
          value={name}
          choices={names.map((choice) => [choice, choice])}
          onChange={(choice) => (chosenTable.value = choice)}
        />
        <SearchBox
          label="Search"
          value={query}
          status={query ? `${formatCount(rows.length)} of ${total}` : total}
          onChange={setQuery}
        />
        <SubgraphSelect model={model} />
      </div>
      {rows.length === 0 ? (
        <Empty
          icon="search"
          title={query ? 'No match' : 'Nothing here'}
          text={query ? 'No row holds every word of the search.' : 'The model has none of these.'}
        />
      ) : (
        <VirtualTable
          key={name}
          label={name}
          rows={rows}
          columns={columns}
          selected={selectedRow(subject, table) ?? blank}
          onSelect={itemOf && onSelect}
        />
      )}
    </>
  );
}
