import { signal } from '@preact/signals';
import type { Tone } from '../ui/notice';

const BRIEF_MS = 6000;

export interface Message {
  tone: Tone;
  title: string;
  text?: string;
  action?: { label: string; run: () => void };
}

export const messages = signal<Message[]>([]);

export function dismiss(message: Message): void {
  messages.value = messages.value.filter((other) => other !== message);
}

export function dismissErrors(): void {
  messages.value = messages.value.filter(({ tone }) => tone !== 'error');
}

/** What was said about earlier work. An offer to undo or to show something stays. */
export function dismissNotices(): void {
  messages.value = messages.value.filter(
    ({ tone, action }) => tone === 'good' || (tone !== 'error' && action),
  );
}

/** Good news goes away by itself; anything else stays until it is dismissed. */
export function tell(message: Message): void {
  messages.value = [...messages.value.filter(({ title }) => title !== message.title), message];
  if (message.tone === 'good') setTimeout(() => dismiss(message), BRIEF_MS);
}

export const offerUndo = (title: string, run: () => void) =>
  tell({ tone: 'good', title, action: { label: 'Undo', run } });
