// The part of `quantize --help` that lists the built-in recipes.
import { tableText } from './terminal.js';

const COLUMNS = 78;

const USUAL = [
  ['auto', 'chooses by measuring, with or without samples'],
  ['static_wi8_ai8', 'int8 throughout, for NPUs and microcontrollers'],
  ['static_wi8_ai16', 'int8 weights and int16 activations'],
  ['dynamic_wi8_afp32', 'int8 weights, activations quantized on the fly'],
  ['dynamic_wi4b32_afp32', 'int4 weights in blocks of 32, for language models'],
  ['weight_only_wi8_afp32', 'int8 weights and float arithmetic'],
  ['float16', 'half the size at almost no loss, also for GPUs'],
];

export function recipeList(): string {
  const others = RECIPE_NAMES.filter((name) => !USUAL.some(([usual]) => usual === name));
  const wrapped = `Also: ${others.join(', ')}`.match(
    new RegExp(`\\S.{0,${COLUMNS - 3}}(?= |$)`, 'g'),
  );
  const lines = [...tableText(USUAL).split('\n'), ...(wrapped ?? [])];
  return ['\nRecipes:', ...lines.map((line) => `  ${line}`)].join('\n');
}
