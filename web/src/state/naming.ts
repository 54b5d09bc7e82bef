// What a request's result is called, in the list and as a file.
import { withoutExtension } from '../lib/file-names';
import { formatBytes } from '../lib/format';
import { PRESETS } from '../lib/presets';
import type { OpenModel } from './models';
import { builtIns } from './recipe';
import { AUTO, type ChosenRecipe, type Request, type Tuning } from './request';

export function labelOf({ name, isCustom }: ChosenRecipe): string {
  const preset = PRESETS.find((candidate) => candidate.name === name);
  const isEdited = isCustom && (name === AUTO.name || name in builtIns.value);
  return `${preset?.format ?? name}${isEdited ? ', edited' : ''}`;
}

export function goalOf({ minSnr, maxBytes, widen }: Tuning): string | undefined {
  if (widen) return 'widened';
  if (minSnr !== undefined) return `for ${minSnr} dB`;
  return maxBytes === undefined ? undefined : `within ${formatBytes(maxBytes)}`;
}

/** All that sets the file apart from the plain recipe's. */
function extrasOf({ tuning: { effort, inputType, outputType }, target: { runtime } }: Request) {
  return [
    effort === 'best' && 'best',
    inputType && `${inputType} in`,
    outputType && `${outputType} out`,
    runtime !== 'litert' && runtime,
  ].filter(Boolean);
}

export function resultLabel(request: Request): string {
  const goal = goalOf(request.tuning);
  return [goal ? `mixed, ${goal}` : labelOf(request.recipe), ...extrasOf(request)].join(', ');
}

export function resultFileName(
  { fileName, inspection, bundle }: OpenModel,
  request: Request,
): string {
  const { recipe, tuning } = request;
  const goal = goalOf(tuning)?.replace(/ (?=\D+$)/, '');
  const content = goal ? `mixed ${goal}` : recipe.isCustom ? 'custom' : recipe.name;
  const suffix = [content, ...extrasOf(request)].join(' ').replaceAll(' ', '_');
  return `${withoutExtension(fileName)}_${suffix}.${bundle ? 'task' : inspection.container ? 'litertlm' : 'tflite'}`;
}

export const statisticsFileName = ({ fileName }: OpenModel) =>
  `${withoutExtension(fileName)}_statistics.json`;
