// The module's messages name the command's flags. On the page, they name its controls.

import { PRESETS } from './presets';

const CONTROLS: Record<string, string | undefined> = {
  'allow-degraded': '“Allow degraded results”',
  'audio-rate': '“Audio rate”, under Data',
  'batch-size': '“Fixed batch size”, under Deploy',
  bits: '“Index width”',
  calibration: 'sample inputs',
  checkpoint: '“Choose the checkpoint”',
  classes: '“Choose labels”, under Data',
  columns: '“Columns”, under Data',
  effort: '“Best quality”',
  'first-label': '“First label”, under Data',
  force: '“Own kernels”',
  holdout: '“Held out to validate”, under Data',
  'image-layout': '“Channels”, under Data',
  'image-mean': '“Mean, of 0 to 255”',
  'image-pad-color': '“Pad with”, under Data',
  'image-range': '“Pixel range”',
  'image-size': '“Width” and “Height”, under Data',
  'image-std': '“Std. deviation”',
  'input-type': '“Input type”',
  'integer-only': '“Integer only”, under Deploy',
  io: '“Input type” and “Output type”',
  'keep-state': '“Variables”, under Data',
  'label-column': '“Label column”, under Data',
  labels: '“Choose labels”, under Data',
  link: '“State”, under Data',
  'max-accuracy-drop': '“Accuracy to lose”',
  'max-bytes': '“Largest size”',
  'max-samples': '“Use at most”, under Data',
  'min-snr': '“Least SNR”',
  'oldest-runtime-version': '“Oldest runtime version”, under Deploy',
  'output-type': '“Output type”',
  'per-tensor-fully-connected': '“Per-tensor FULLY_CONNECTED”, under Deploy',
  recipe: '“Choose a recipe”',
  'reset-state': '“Variables”, under Data',
  signature: '“Signature”, under Data',
  'skip-invalid': '“Skip invalid samples”, under Data',
  target: '“Where will it run?”',
  tokenizer: '“Choose a tokenizer”',
};

/** A quoted name, a recipe, or any other flag with the API's name for it. */
const MENTION = /(?<!\w)'[^']*'|--recipe (\w+)|--([a-z][a-z-]*)(?: best|( \d+)? \([a-z][\w.]*\))?/g;

const SAMPLES_BY_NAME = /Give each model's samples under its name, as in .*=PATH/;

/** A quoted name is the user's own text, and stays as it is. */
export const inPageWords = (message: string) =>
  message
    .replace(SAMPLES_BY_NAME, 'Choose which model they are for')
    .replace(MENTION, (text, recipe?: string, flag = '', value = '') => {
      if (recipe) return `“${PRESETS.find(({ name }) => name === recipe)?.goal ?? recipe}”`;
      const control = CONTROLS[flag];
      return control ? control + value : text;
    });

export const messageOf = (error: unknown) =>
  inPageWords(error instanceof Error ? error.message : String(error));
