import { type Bounds, badArgument, type Schema } from '../options/option.js';
import { COMPRESS, QUANTIZE, TARGET_PROFILE, VALIDATE } from '../options/schema.js';

export type { Bounds };

const OPTIONS = { ...VALIDATE, ...COMPRESS, ...QUANTIZE, ...TARGET_PROFILE };

/** The numbers that an option takes, as the attributes of a number field. */
export function boundsOf(option: keyof typeof OPTIONS): Bounds {
  const { bounds } = (OPTIONS as Schema)[option] ?? {};
  return { ...(bounds ?? badArgument(`The option '${option}' is not a number`)) };
}
