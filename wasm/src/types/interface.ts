import type { OptionsOf } from '../options/option.js';
import type { CHANGE_INTERFACE } from '../options/schema.js';
import type { Warning } from './common.js';
import type { ModelInterface } from './inspection.js';

export type InterfaceOptions = OptionsOf<typeof CHANGE_INTERFACE>;

/** The new interface, with the scales that callers must now apply. */
export interface InterfaceReport extends ModelInterface {
  warnings: Warning[];
}
