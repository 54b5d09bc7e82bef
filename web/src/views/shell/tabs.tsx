import { isNarrow, show, view, type View } from '../../state/navigation';
import { Icon, type IconName } from '../../ui/icon';

const TABS: [View, IconName, string][] = [
  ['setup', 'setup', 'Setup'],
  ['graph', 'graph', 'Graph'],
  ['tables', 'table', 'Tables'],
  ['data', 'data', 'Data'],
  ['recipe', 'rules', 'Recipe'],
  ['results', 'results', 'Results'],
  ['deploy', 'chip', 'Deploy'],
];

export function Tabs() {
  return (
    <nav class="tabs" aria-label="Views">
      {TABS.filter(([tab]) => tab !== 'setup' || isNarrow.value).map(([tab, icon, label]) => (
        <button
          key={tab}
          type="button"
          aria-current={tab === view.value ? 'page' : undefined}
          onClick={() => show(tab)}
        >
          <Icon name={icon} />
          {label}
        </button>
      ))}
    </nav>
  );
}
