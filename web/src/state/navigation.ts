import { computed, signal } from '@preact/signals';

export type View = 'setup' | 'graph' | 'tables' | 'data' | 'recipe' | 'results' | 'deploy';

const narrowScreen = matchMedia('(max-width: 1059px)');

/** On a narrow screen the setup is a view of its own; on a wide one it is always at the side. */
export const isNarrow = signal(narrowScreen.matches);
narrowScreen.onchange = ({ matches }) => (isNarrow.value = matches);

/** On a wide screen the setup can be put away, to leave the room to the view. */
export const isSetupOpen = signal(true);

const chosen = signal<View>('setup');

export const view = computed(() =>
  chosen.value === 'setup' && !isNarrow.value ? 'graph' : chosen.value,
);

export function show(next: View): void {
  chosen.value = next;
}
