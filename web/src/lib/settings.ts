import { computed, effect, signal } from '@preact/signals';

const KEY = 'bitpress.settings';
const VERSION = 1;

export type Theme = 'light' | 'dark';

function storedTheme(): Theme | undefined {
  try {
    const { version, theme } = JSON.parse(localStorage.getItem(KEY) ?? '{}');
    return version === VERSION && (theme === 'light' || theme === 'dark') ? theme : undefined;
  } catch {
    // Storage that is blocked or damaged holds no settings.
    return undefined;
  }
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = signal<Theme>(prefersDark.matches ? 'dark' : 'light');
prefersDark.onchange = ({ matches }) => (systemTheme.value = matches ? 'dark' : 'light');

const chosenTheme = signal(storedTheme());

export const theme = computed(() => chosenTheme.value ?? systemTheme.value);

effect(() => void (document.documentElement.dataset.theme = theme.value));

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = theme.value === 'dark' ? 'light' : 'dark';
  chosenTheme.value = next === systemTheme.value ? undefined : next;
  try {
    localStorage.setItem(KEY, JSON.stringify({ version: VERSION, theme: chosenTheme.value }));
  } catch {
    // Where storage is blocked, the choice lasts for this visit.
  }
}
