// Every call that wasm/bindings exports with `export_call`: what it takes, and what it replies.
import type { OpSupport } from '../api/op-support.js';
import type { DecodingRules } from '../data/checkpoint/decoding.js';
import type { MelSettings } from '../data/checkpoint/sound.js';
import type { readSpec } from '../micro/spec.js';
import type { BoxComparison } from '../types/boxes.js';
import type { Warning } from '../types/common.js';
import type {
  CompressionInspection,
  CompressionReport,
  CompressOptions,
} from '../types/compression.js';
import type { Firmware, FirmwareOptions } from '../types/firmware.js';
import type {
  Inspection,
  InspectOptions,
  InspectTensorOptions,
  ModelInterface,
  TensorDetail,
} from '../types/inspection.js';
import type { InterfaceOptions, InterfaceReport } from '../types/interface.js';
import type {
  CalibrateOptions,
  QuantizeOptions,
  StateLink,
  ValidateOptions,
  ValidateResult,
} from '../types/jobs.js';
import type { BuildOptions } from '../types/model-description.js';
import type { ConstraintClass, Recipe, RuleMatches, SectionRecipes } from '../types/recipe.js';
import type { Report } from '../types/report.js';
import type { RunOptions, Timing, TimingOptions } from '../types/run.js';
import type {
  AlignedStatistics,
  SignaturePorts,
  Statistics,
  ValueRange,
} from '../types/statistics.js';
import type { Target, TargetCheck } from '../types/target.js';
import type { Basis, Verdict, VerdictOptions } from '../types/verdict.js';

/** `Files` are the names for `call.file(name)`. Arrays and samples go beside the options. */
interface Call<Files extends string = never, Options = undefined, Result = undefined> {
  files: Files;
  options: Options;
  result: Result;
}

export type MetricScores = NonNullable<Verdict['metric']>;

/** As JSON: a built-in recipe's name, or rules. */
type WithRecipe<Options = unknown> = Omit<Options, 'recipe'> & { recipe?: unknown };
type Judging = {
  basis?: Basis;
  oneScene?: boolean;
  atChance?: boolean;
  hasMetric?: boolean;
  metricScores?: MetricScores;
};
export type Refusal = { refusal?: string; refusalKind?: 'degraded' | 'goal-not-met' };
type Sentences = Pick<Verdict, 'status' | 'headline' | 'summary'>;
type WildSample = { place: number; input: number; peak: number; usualPeak: number };
type OutputSnr = { subgraph: number; tensor: number; snrDb: number };

export interface RuntimeJudgement {
  fault: boolean;
  /** More samples are worth running. */
  suspect: boolean;
  /** The outputs break a limit, as they may in our interpreter too. */
  fails: boolean;
  finding: string;
  snrDb: number;
  /** An output is in a sorted order, so its SNR means little. */
  sorted: boolean;
  outputs: OutputSnr[];
  /** Absent where our interpreter was not needed, or lacks an op. */
  interpreterOutputs?: OutputSnr[];
}

type State = { links?: StateLink[]; keepState?: boolean };
type Named = { inputNames: (string[] | null)[] };
type Edit<Options, Result = Statistics> = Call<'model' | 'statistics', Options, Result>;

type Quantizing<More, Result> = Call<
  'model' | 'statistics',
  WithRecipe<QuantizeOptions> & Judging & More,
  Result
>;

interface QuantizeSteps {
  /** The engine holds the statistics of `calibratorFinish`. */
  calibrated?: boolean;
  ruledOut?: string[];
  candidateScores?: Record<string, MetricScores>;
  /** The same job has run before, and now knows one more score. */
  isRerun?: boolean;
}

export interface Calls {
  useThreads: Call<never, { count: number; delayMs: number; heapBytes: number }>;
  endJob: Call;
  memoryUse: Call<never, undefined, { heapBytes: number; usedBytes: number }>;
  readReplyFile: Call<never, { offset: number; size: number }>;

  inspect: Call<'model', InspectOptions, Inspection>;
  inspectTensor: Call<
    'model',
    InspectTensorOptions & { name?: string; tensor?: number },
    TensorDetail
  >;
  modelInterface: Call<'model', undefined, ModelInterface>;
  changeInterface: Call<'model', InterfaceOptions, InterfaceReport>;
  buildModel: Call<never, BuildOptions & { description: unknown }>;
  describeModel: Call<'model', undefined, unknown>;

  run: Call<'model', RunOptions & Named, string[]>;
  timeInference: Call<'model', TimingOptions & Named, Timing>;
  logMel: Call<never, MelSettings>;
  setDecodingRules: Call<'model', DecodingRules & { pieces: string[] }>;
  generate: Call<
    'model',
    { prompts: number[][]; count?: number; length?: number; stopIds?: number[]; draws?: boolean },
    number[][]
  >;
  runnableOps: Call<never, undefined, string[]>;

  builtInRecipes: Call<never, undefined, Record<string, Recipe | SectionRecipes>>;
  parseRecipe: Call<never, WithRecipe<{ modelType?: string }>, Recipe>;
  matchRules: Call<'model', WithRecipe, RuleMatches>;
  opsByConstraint: Call<never, undefined, Record<ConstraintClass, string[]>>;
  opSupport: Call<never, undefined, OpSupport[]>;

  isStream: Call<'model', State, boolean>;
  calibratorOpen: Call<
    'model' | 'statistics',
    WithRecipe<CalibrateOptions> & { hessians?: boolean }
  >;
  calibratorAdd: Call;
  calibratorFinish: Call<never, { save: boolean; random: boolean }, { warnings: Warning[] }>;

  mergeStatistics: Call<`statistics ${number}`, undefined, Statistics>;
  setRanges: Edit<{ ranges: Record<string, ValueRange> }>;
  alignQuantStats: Edit<{ ports: SignaturePorts }, AlignedStatistics>;
  updateQuantStats: Edit<{ ports: SignaturePorts; range: ValueRange }>;
  suggestAlignments: Call<'model', State, SignaturePorts[]>;

  needsCalibration: Quantizing<{ hasSamples: boolean }, boolean>;
  fitsWeights: Call<never, WithRecipe, boolean>;
  quantize: Quantizing<QuantizeSteps, { report: Report } & Refusal>;
  estimateSize: Call<'model', WithRecipe<{ target?: Target }>, number>;

  validatorOpen: Call<'model' | 'quantized', ValidateOptions>;
  validatorAdd: Call;
  validatorOutputs: Call<never, State>;
  validatorFinish: Call<never, ValidateOptions & Judging, Omit<ValidateResult, 'warnings'>>;

  surveyOpen: Call;
  surveyAdd: Call<never, { judges: boolean }, number[]>;
  surveyFinish: Call<
    never,
    undefined,
    { copies: [number, number][]; wild: WildSample[]; oneScene: boolean }
  >;
  tryClipping: Call<
    'model',
    State & VerdictOptions & Partial<WildSample>,
    { survives: boolean; warning: Warning }
  >;
  judgeRuntime: Call<
    'model' | 'quantized',
    State &
      VerdictOptions &
      Judging & { minSnr?: number; knownSnrDb?: number; tensors: number[][] },
    RuntimeJudgement
  >;
  compareBoxes: Call<'model', { signature?: string; referenceCount: number }, BoxComparison[]>;
  combineVerdicts: Call<
    never,
    { parts: { name: string; verdict: Sentences }[] },
    { deciding: number; headline: string; summary: string }
  >;
  refuseRuntimeFault: Call<
    never,
    { fault: string; isAuto: boolean; allowDegraded?: boolean },
    { sentences: Sentences; refusal?: string; warnings: Warning[] }
  >;

  checkTarget: Call<'model', { target: Target }, TargetCheck>;
  prepareFirmware: Call<'model', FirmwareOptions, Omit<Firmware, 'files' | 'model'>>;
  compress: Call<
    'model',
    Omit<CompressOptions, 'spec'> & Judging & { spec: Awaited<ReturnType<typeof readSpec>> },
    { report: Omit<CompressionReport, 'runtime'> } & Refusal
  >;
  decompress: Call<'model', undefined, { warnings: Warning[] }>;
  inspectCompression: Call<'model', undefined, CompressionInspection>;
  readLookupTables: Call<'model', { subgraph: number; tensor: number }>;
}

export type CallName = keyof Calls;
export type ResultOf<Name extends CallName> = Calls[Name]['result'];
