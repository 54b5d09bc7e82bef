// Asks the core to keep a recipe's most sensitive layers wider, until the result passes.
import type { Result } from './models';
import { adoptRequest } from './recipe';
import { NO_GOAL, realOnly, type Request } from './request';
import { startRun } from './runs';

/** Undefined where widening cannot help: `auto` has tried it already, and a pass needs none. */
export function widenedRequest({ run, setup, verdict }: Result): Request | undefined {
  if (!run || run.report.auto || run.request.tuning.widen || verdict?.status !== 'fail') return;
  if (!setup.isOneModel || setup.isLanguageModel || !realOnly(run.request.samples)) return;
  const { request } = run;
  // Rules and ranges that the user has edited since the run are kept.
  const now = setup.recipe.value;
  return {
    ...request,
    recipe: now.name === request.recipe.name ? now : request.recipe,
    statistics: setup.loadedStatistics.value ?? request.statistics,
    tuning: { ...request.tuning, ...NO_GOAL, widen: true },
  };
}

export function widen({ setup, source }: Result, request: Request): void {
  adoptRequest(setup, request);
  void startRun(source, request);
}
