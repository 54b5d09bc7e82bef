export interface Preset {
  /** A built-in recipe. */
  name: string;
  goal: string;
  /** A short name for its results. */
  format: string;
  about: string;
  runsOnMicro?: true;
}

export const PRESETS: Preset[] = [
  {
    name: 'static_wi8_ai8',
    goal: 'Small and fast',
    format: 'int8',
    about: 'All integer: phones, NPUs, microcontrollers',
    runsOnMicro: true,
  },
  {
    name: 'static_wi8_ai16',
    goal: 'More exact',
    format: '16x8',
    about: '16-bit activations: audio and regression',
    runsOnMicro: true,
  },
  {
    name: 'static_wi4_ai8',
    goal: 'Smallest',
    format: 'int4',
    about: '4-bit weights: use with best quality',
    runsOnMicro: true,
  },
  {
    name: 'dynamic_wi8_afp32',
    goal: 'No samples needed',
    format: 'dynamic',
    about: 'Float in and out, fast on CPUs',
  },
  {
    name: 'weight_only_wi8_afp32',
    goal: 'Smaller file only',
    format: 'int8 weights',
    about: 'Still computes in float, as GPUs like',
  },
  {
    name: 'dynamic_wi4b32_afp32',
    goal: 'Language models',
    format: 'int4 blocks',
    about: '4-bit blocks for large dense layers',
  },
  {
    name: 'float16',
    goal: 'Nearly lossless',
    format: 'float16',
    about: 'Half-precision weights',
  },
];
