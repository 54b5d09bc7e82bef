import { isEthosU, type RuntimeName, type TargetProfile } from 'bitpress';

export interface Device {
  name: string;
  about: string;
  target: Pick<TargetProfile, 'runtime' | 'integerOnly' | 'maxArenaBytes'>;
}

const [CPU, GPU, NPU, MICRO]: Device[] = [
  {
    name: 'Phone or browser',
    about: 'On the CPU, with LiteRT. Also right for a desktop or a server.',
    target: { runtime: 'litert', integerOnly: undefined, maxArenaBytes: undefined },
  },
  {
    name: 'GPU',
    about: 'Uses only what the GPU delegate of LiteRT takes.',
    target: { runtime: 'gpu', integerOnly: undefined, maxArenaBytes: undefined },
  },
  {
    name: 'NPU',
    about: "Computes in integers only, ready for the chip maker's compiler.",
    target: { runtime: 'litert', integerOnly: true, maxArenaBytes: undefined },
  },
  {
    name: 'Microcontroller',
    about: 'Uses only what TFLite Micro runs.',
    target: { runtime: 'micro', integerOnly: undefined },
  },
];

export const DEVICES = [CPU, GPU, NPU, MICRO];

/** MediaPipe and LiteRT-LM run on these alone. */
export const FLOAT_DEVICES = [CPU, GPU];

export const isMicrocontroller = (runtime: RuntimeName = 'litert') =>
  runtime === 'micro' || isEthosU(runtime);

export const deviceOf = ({ runtime, integerOnly }: TargetProfile) =>
  isMicrocontroller(runtime) ? MICRO : runtime === 'gpu' ? GPU : integerOnly ? NPU : CPU;
