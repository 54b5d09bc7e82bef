import type { RuntimeName } from 'bitpress';
import { FOUR_BITS } from './language';

export interface Preset {
  /** A built-in recipe. */
  name: string;
  goal: string;
  /** A short name for its results. */
  format: string;
  about: string;
  /** Where it is offered. */
  runtimes: RuntimeName[];
}

const MICROCONTROLLERS = ['micro', 'ethos-u55', 'ethos-u65', 'ethos-u85'] as const;

export const PRESETS: Preset[] = [
  {
    name: 'auto',
    goal: 'Automatic',
    format: 'auto',
    about: 'Tries recipes, and keeps a fast, small one that does the same job',
    runtimes: ['litert', 'gpu', ...MICROCONTROLLERS],
  },
  {
    name: 'static_wi8_ai8',
    goal: 'Small and fast',
    format: 'int8',
    about: 'All integer: phones, NPUs, microcontrollers',
    runtimes: ['litert', 'gpu', ...MICROCONTROLLERS],
  },
  {
    name: 'static_wi8_ai16',
    goal: 'More exact',
    format: '16x8',
    about: '16-bit activations: audio and regression',
    runtimes: ['litert', ...MICROCONTROLLERS],
  },
  {
    name: 'static_wi4_ai8',
    goal: 'Less exact',
    format: 'int4',
    about: 'All integer, with 4-bit weights: use with best quality',
    runtimes: ['litert', ...MICROCONTROLLERS],
  },
  {
    name: 'dynamic_wi8_afp32',
    goal: 'No samples needed',
    format: 'dynamic',
    about: 'Float in and out, fast on CPUs',
    runtimes: ['litert'],
  },
  {
    name: 'weight_only_wi8_afp32',
    goal: 'Smaller file only',
    format: 'int8 weights',
    about: 'Still computes in float, on the CPU',
    runtimes: ['litert'],
  },
  {
    name: FOUR_BITS,
    goal: 'Four bits',
    format: 'int4 blocks',
    about: 'For language models and other large dense layers',
    runtimes: ['litert'],
  },
  {
    name: 'float16',
    goal: 'Nearly lossless',
    format: 'float16',
    about: 'Half-precision weights, as GPUs like',
    runtimes: ['litert', 'gpu'],
  },
];
