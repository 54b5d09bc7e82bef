import type { MatchedOp } from 'bitpress';
import { useMemo } from 'preact/hooks';
import { shortNameIn } from '../../lib/short-names';
import type { OpenModel } from '../../state/models';
import { Card } from '../../ui/card';
import type { Column } from '../../ui/column';
import { Loaded } from '../../ui/loaded';
import { LongName } from '../../ui/long-name';
import { VirtualTable } from '../../ui/virtual-table';

const columnsOf = (model: OpenModel): Column<MatchedOp>[] => [
  {
    title: 'Name',
    value: ({ scope }) => scope,
    cell: ({ scope, operation }) => (
      <LongName
        name={scope.replace(/[^]*(?=;$)/, (name) => shortNameIn(model, name))}
        title={`${operation} ${scope}`}
      />
    ),
  },
  { title: 'Op', value: ({ operation }) => operation, width: 110 },
  {
    title: 'Rule',
    value: ({ rule }) => (rule === undefined ? undefined : rule + 1),
    width: 52,
    numeric: true,
  },
  {
    title: 'Becomes',
    value: ({ setting }) => setting,
    cell: ({ setting, passedOver }) => <span title={passedOver ?? setting}>{setting}</span>,
  },
];

/** `focused` is the rule being edited. */
export function MatchesCard({ model, focused }: { model: OpenModel; focused: number | undefined }) {
  const { rules, matches } = model.setup;
  const columns = useMemo(() => columnsOf(model), [model]);
  const rule = focused !== undefined && rules.value?.[focused] ? focused : undefined;
  const { ops = [] } = matches.value.value ?? {};
  const rows = useMemo(
    () => ops.filter(({ matchingRules }) => rule === undefined || matchingRules.includes(rule)),
    [ops, rule],
  );
  return (
    <Card
      title={rule === undefined ? 'What each op gets' : `Ops that rule ${rule + 1} matches`}
      hint="A regex is searched in an op's output names, each followed by a semicolon."
    >
      <Loaded outcome={matches.value}>
        {() => (
          <div class="table-window tall">
            <VirtualTable label="Matched ops" rows={rows} columns={columns} />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
