export { BitpressError, type ErrorKind } from './errors.js';

export * from './api/compression.js';
export * from './api/engine-info.js';
export * from './api/estimate.js';
export * from './api/firmware.js';
export * from './api/inspection.js';
export * from './api/interface.js';
export * from './api/model-description.js';
export * from './api/recipes.js';
export * from './api/run.js';
export * from './api/statistics.js';
export * from './api/target.js';

export type * from './types/common.js';
export type * from './types/inspection.js';
export type * from './types/interface.js';
export type * from './types/model-description.js';
export type * from './types/recipe.js';
export type * from './types/report.js';
export type * from './types/statistics.js';
export type * from './types/run.js';
export type * from './types/target.js';
export type * from './types/search.js';
export type * from './types/validation.js';

export * from './api/calibrate.js';
export * from './api/data.js';
export * from './api/op-support.js';
export * from './api/quantize.js';
export * from './api/validate.js';
export type { RecipeInput, StatisticsInput } from './inputs.js';
export type * from './types/data.js';
export type * from './types/jobs.js';
export * from './api/model-explorer.js';
export type * from './types/compression.js';
export type * from './types/firmware.js';
export * from './api/runtime-check.js';
export type * from './types/runtime-check.js';
