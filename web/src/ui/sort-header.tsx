import type { ComponentChildren } from 'preact';
import type { Order } from './column';
import { Icon } from './icon';

interface Props {
  column: { title: string; numeric?: boolean };
  order: Order | undefined;
  onOrder: (order: Order) => void;
  children?: ComponentChildren;
}

export function SortHeader({ column: { title, numeric }, order, onOrder, children }: Props) {
  const active = order?.title === title;
  const direction = order?.descending ? 'descending' : 'ascending';
  return (
    <div
      role="columnheader"
      class={numeric ? 'numeric' : undefined}
      aria-sort={active ? direction : undefined}
    >
      <button
        type="button"
        onClick={() => onOrder({ title, descending: active && !order.descending })}
      >
        {title}
        {active && <Icon name={order.descending ? 'down' : 'up'} />}
      </button>
      {children}
    </div>
  );
}
