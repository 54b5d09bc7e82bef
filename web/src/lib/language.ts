import type { Inspection, Verdict } from 'bitpress';
import { formatNumber } from './format';

export const FOUR_BITS = 'dynamic_wi4b32_afp32';

/** Whether it has an input that could hold token ids. */
export const mayTakeText = ({ language, languageObstacle, inputs }: Inspection) =>
  (language ?? languageObstacle) !== undefined ||
  inputs.some(({ type, name }) => /^int(32|64)$/.test(type) || /ids|tokens/i.test(name));

/** How a language model's next tokens compare with the original's. */
export const tokenFigures = (verdict: Verdict | undefined) =>
  verdict?.outputs.find(({ kind }) => kind === 'tokens');

export const formatKl = (kl?: number) => (kl === undefined ? '–' : formatNumber(kl, 3));
