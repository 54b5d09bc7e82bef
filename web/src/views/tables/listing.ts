import type { Item } from '../../state/selection';
import type { Column } from '../../ui/column';

/** One of the model's tables. */
export interface Listing<Row = unknown> {
  rows: Row[];
  columns: Column<NoInfer<Row>>[];
  /** What selecting a row shows in the inspector. */
  itemOf?: (row: NoInfer<Row>) => (Item & { subgraph: number }) | undefined;
}

/** Checks the columns against the rows, and then forgets the rows' type. */
export const listing = <Row>(typed: Listing<Row>) => typed as Listing;
