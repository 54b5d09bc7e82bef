// Every option once: its type, its bounds and its flag. The API's checks and types, the command's
// flags and the page's fields all come from here, and plain values reach the engine by their names.
import type { RecipeInput, StatisticsInput } from '../inputs.js';
import type { FileInput, FileOutput, Progress, WholeFile } from '../types/common.js';
import type { CompressionSpec } from '../types/compression.js';
import type { DataInput, NamedFile } from '../types/data.js';
import type { Metric } from '../types/verdict.js';
import {
  boolean,
  callback,
  either,
  flag,
  links,
  listOf,
  local,
  number,
  numbers,
  objectOf,
  oneOf,
  recordOf,
  release,
  scales,
  size,
  text,
  texts,
  under,
  whole,
} from './kinds.js';

const samples = local<DataInput>('samples');
const recipe = local<RecipeInput>("a recipe's name, rules or file");
const statistics = local<StatisticsInput>('statistics or their file');
const portType = oneOf('float32', 'int8', 'uint8', 'int16');
const decibels = number(-200, 200);

export const JOB = {
  onProgress: callback<(progress: Progress) => void>(),
  /** Aborting stops the job at once, and its promise rejects with the signal's reason. */
  signal: local<AbortSignal>('an AbortSignal'),
};

export const OUTPUT = {
  ...JOB,
  /** Streams the file here instead of returning it. */
  output: local<FileOutput>('a path, a WritableStream or a file handle'),
};

export const IMAGE = under('Reading images:', {
  /** `stretch` (the default), `crop` the middle to the input's proportions, or `pad`. */
  fit: flag(
    oneOf('stretch', 'crop', 'pad'),
    '--image-fit <fit>',
    "how images get the input's size",
  ),
  /** One grey level, or red, green and blue, from 0 to 255. The default is black. Implies `pad`. */
  padColor: flag(
    numbers,
    '--image-pad-color <v[,v,v]>',
    'pad with this grey or RGB colour, such as 114 for YOLO',
  ),
  /** The default is `gray` for an input with one channel, else `rgb`. */
  color: flag(oneOf('rgb', 'bgr', 'gray'), '--image-color <color>', 'the channels'),
  layout: flag(
    oneOf('channels-last', 'channels-first'),
    '--image-layout <layout>',
    "where the channel axis is, if the input's shape leaves doubt",
  ),
  /** What pixels of 0 to 255 become. Needed unless the model's metadata or labels tell. */
  range: flag(
    oneOf('0..1', '-1..1', '0..255', 'imagenet'),
    '--image-range <range>',
    "what pixels become, unless the model's metadata says",
  ),
  /** In place of `range`: (pixel - mean) / std, with one value or one for each channel. */
  mean: flag(numbers, '--image-mean <m[,m,m]>', 'pixels of 0 to 255 become (pixel - mean) / std'),
  std: flag(numbers, '--image-std <s[,s,s]>', 'see --image-mean'),
  size: flag(size, '--image-size <WxH>', 'for an input with a dynamic height and width'),
});

export const DATA = under('Reading samples:', {
  /** Each sample's class, by index or name: a list, or an .npy, CSV, text or JSON file. */
  labels: flag(
    local<FileInput | NamedFile | ArrayLike<number> | string[]>('a list or a file'),
    '--labels <file>',
    "each sample's class, to measure accuracy",
  ),
  /** The default is the list in the model's metadata. */
  classes: flag(
    local<FileInput | NamedFile | string[]>('a list or a file'),
    '--classes <file>',
    "the model's class names in order, one a line",
  ),
  firstLabel: flag(whole(-1e6, 1e6), '--first-label <n>', 'the label of the first score, if not 0'),
  /**
   * A table's features in the model's order: headings, or numbers from 1 and ranges, as "2-5".
   * For text, the column or field that holds it, or the two of a pair.
   */
  columns: flag(
    texts,
    '--columns <a,b,...>',
    "a table's features or texts, by heading or as in 2-5",
  ),
  labelColumn: flag(text, '--label-column <name>', "a table's column of labels"),
  /** In hertz. Needed for WAV files, unless the model's metadata or a checkpoint tells. */
  audioRate: flag(
    {
      ...whole(1, 1e6),
      expected: 'a whole number of hertz from 1 to 1000000, as 44100 for 44.1 kHz',
    },
    '--audio-rate <Hz>',
    'the sample rate that the model takes',
  ),
  /** For text: a tokenizer.json or a SentencePiece model. The default is a container's own. */
  tokenizer: flag(
    local<FileInput | NamedFile>('a file'),
    '--tokenizer <file>',
    "for text: tokenizer.json or a SentencePiece model; by default the container's",
  ),
  /** A Hugging Face model's folder, or its files. Its weights are not read, and other options win. */
  checkpoint: flag(
    local<string | Iterable<Blob | NamedFile>>('a folder or a list of files'),
    '--checkpoint <folder>',
    "a Hugging Face model's folder, for its tokenizer and its settings for sound, images and decoding",
  ),
  signature: flag(text, '--signature <key>', 'the signature of samples that do not name one'),
  /** Of each signature, evenly spread where the count is known. Of text, 64 windows by default. */
  maxSamples: flag(whole(1), '--max-samples <n>', 'use at most this many, evenly spread'),
  skipInvalid: flag(
    boolean,
    '--skip-invalid',
    'skip samples with NaN or infinity, and broken images and recordings',
  ),
  image: objectOf(IMAGE),
});

const RUNNING = under('Running:', {
  /**
   * `quantize` checks its result on these samples, and `validate` uses only these. `auto`, the
   * default of `quantize`, chooses the share by the count of samples.
   */
  holdout: flag(
    either(number(0, 0.9), oneOf('auto')),
    '--holdout <share>',
    'keep this share out of calibration, for checking; or auto',
  ),
  /** Each output is fed back to its input from one sample to the next, and both get one scale. */
  links: flag(links, '--link <output=input>', 'feed a state output back to its input', {
    repeats: true,
  }),
  /** Whether the model's variables carry over from one sample to the next. By default, both. */
  keepState: flag(
    boolean,
    '--keep-state',
    "carry the model's variables over from one sample to the next",
    {
      opposite: {
        usage: '--reset-state',
        help: 'reset them for each sample; by default both are tried',
      },
    },
  ),
  jobs: flag(whole(1, 256), '-j, --jobs <n>', 'how many threads; the result is the same'),
});

export const SAMPLING = { ...JOB, ...RUNNING, ...DATA };

export const RANGES = {
  keepState: RUNNING.keepState,
  /** Ranges become a moving average with this weight on the past; AI Edge Quantizer's is 0.95. */
  movingAverage: flag(
    number(0, 1),
    '--moving-average [weight]',
    "average each sample's range, as AI Edge Quantizer does, in place of the true extremes",
    { preset: '0.95', heading: 'Running:' },
  ),
};

export const SEARCH = under('Searching for accuracy:', {
  /** `best` tunes ranges and weights on the calibration samples. The default is `fast`. */
  effort: flag(
    oneOf('fast', 'best'),
    '--effort <effort>',
    'best tunes ranges and weights on the samples',
  ),
  /** Finds a small model that reaches this SNR in dB on every output. */
  minSnr: flag(decibels, '--min-snr <dB>', 'find a small model that reaches this on every output'),
  /** Finds the most accurate model of at most this many bytes. */
  maxBytes: flag(
    number(1, Number.MAX_SAFE_INTEGER),
    '--max-bytes <n>',
    'find the most accurate model of at most this size',
  ),
  /** Keeps the recipe's most sensitive layers wider, as many as it takes to pass, and tunes the rest. */
  widen: flag(boolean, '--widen', "keep the recipe's most sensitive layers wider, until it passes"),
  /** After this many seconds the search starts nothing new and keeps the best it has. */
  timeBudget: flag(number(0), '--time-budget <seconds>', 'then keep the best so far'),
  /** Methods that `best` must leave out. */
  without: flag(
    listOf(
      oneOf(
        'products',
        'gates',
        'norms',
        'masks',
        'equalization',
        'attention',
        'consumerRanges',
        'ranges',
        'clipping',
        'rounding',
        'refit',
        'biasCorrection',
        'rotation',
        'awq',
      ),
    ),
    '--without <method>',
    'leave a method out of best',
    { repeats: true },
  ),
  /** Measures `search.curve` even without a goal; the result is then the recipe's own model. */
  curve: flag(boolean, '--curve', 'put the curve of size against error in the report'),
});

const MICROCONTROLLERS = ['micro', 'ethos-u55', 'ethos-u65', 'ethos-u85'] as const;

export const TARGET_PROFILE = under('Where it must run:', {
  /** LiteRT on a CPU (the default), LiteRT on a GPU, TFLite Micro, or an Arm Ethos-U NPU. */
  runtime: flag(
    oneOf('litert', 'gpu', ...MICROCONTROLLERS),
    '--target <runtime>',
    'LiteRT on a CPU or a GPU, TFLite Micro, or an Arm NPU',
  ),
  /** No op may compute in float, as integer accelerators demand. */
  integerOnly: flag(boolean, '--integer-only', 'no op may compute in float'),
  /** For kernel libraries that read one scale per FULLY_CONNECTED weight. */
  perTensorFullyConnected: flag(
    boolean,
    '--per-tensor-fully-connected',
    'one scale for each FULLY_CONNECTED weight',
  ),
  /** The first axis of every input has this size, and is not dynamic. */
  batchSize: flag(whole(1, 2 ** 31 - 1), '--batch-size <n>', 'fix the first axis of every input'),
  /** The oldest LiteRT or TensorFlow Lite release that must load the model, such as "2.3.0". */
  oldestRuntimeVersion: flag(
    release,
    '--oldest-runtime-version <x.y.z>',
    'the oldest release that must load the model',
  ),
  /** For TFLite Micro or an Ethos-U: the most RAM that the tensor arena may take. */
  maxArenaBytes: flag(
    whole(1),
    '--max-arena-bytes <n>',
    'the most RAM for the arena of TFLite Micro or an Ethos-U',
  ),
});

export const TARGET = { target: either(TARGET_PROFILE.runtime, objectOf(TARGET_PROFILE)) };

const PORTS = {
  /** The type of the inputs and outputs. */
  io: flag(portType, '--io <type>', 'the type of the inputs and outputs'),
  inputType: flag(portType, '--input-type <type>', 'the type of the inputs alone'),
  outputType: flag(portType, '--output-type <type>', 'the type of the outputs alone'),
};

const JUDGING = 'Judging the result:';

const outputKind = oneOf(
  'classes',
  'labels',
  'mask',
  'detections',
  'anchors',
  'set',
  'ranking',
  'embedding',
  'values',
  'indices',
);

export const VERDICT = under(JUDGING, {
  /** What every output is, or those named, where the report shows that one was mistaken. */
  outputKind: flag(
    {
      ...either(outputKind, recordOf(outputKind)),
      expected: `${outputKind.expected}, alone or by an output's name`,
    },
    '--output-kind <[name=]kind>',
    `judge an output as ${outputKind.choices?.join(', ')}`,
    { repeats: true },
  ),
  /** The points that may be lost in each output's own measure: of accuracy, answers, boxes and so on. */
  maxAccuracyDrop: flag(
    number(0, 100),
    '--max-accuracy-drop <points>',
    "fail a result that loses more in its task's own measure, such as top-1 or boxes found",
  ),
  /** Higher is better. It takes the place of the built-in limits. */
  metric: callback<Metric>(),
  /** How far the metric may fall. The default is 1% of the original's score. */
  maxMetricDrop: number(0),
});

const REFUSAL = under(JUDGING, {
  /** Hands out, with a warning, a result that fails its verdict. */
  allowDegraded: flag(boolean, '--allow-degraded', 'write even a result that fails its verdict'),
});

export const THRESHOLDS = under(JUDGING, {
  minSnr: flag(decibels, '--min-snr <dB>', 'exit with 1 if an output has less'),
  minCosine: flag(number(-1, 1), '--min-cosine <x>', 'exit with 1 if an output has less'),
  /** The softmax KL of class scores. */
  maxKl: flag(
    number(0),
    '--max-kl <x>',
    'exit with 1 if the softmax of class scores diverges more',
  ),
});

export const RUNTIME_LOCATION = {
  /** The `wasm` folder of `@litertjs/core`: a URL in a browser, which needs it. Node finds its own. */
  wasmFolder: text,
};

export const QUANTIZE = {
  /** The default is `auto`, which chooses one by measuring. */
  recipe: flag(recipe, '-r, --recipe <name|file>', 'auto by default; see the list below'),
  /** The samples to calibrate and search on. Without `validation`, some are held out to check. */
  calibration: samples,
  /** Saved statistics, which take the place of calibrating. */
  statistics: flag(
    statistics,
    '--stats <file>',
    "statistics from 'bitpress calibrate' or AI Edge Quantizer",
  ),
  ...PORTS,
  /** Gives tensors of equal name and shape in several signatures, such as a KV cache, one scale. */
  align: flag(boolean, '--align', 'one scale for tensors that cross signatures'),
  ...under(JUDGING, {
    /** The samples to check the result on. `labels` then belong to these. */
    validation: samples,
    /** At most this many check the result: by default 1,000. */
    validationSamples: flag(whole(1), '--validation-samples <n>', 'check it on at most this many'),
    /** Whether LiteRT.js runs the result before it is handed out, or where its files are. */
    runtimeCheck: flag(
      either(boolean, objectOf(RUNTIME_LOCATION)),
      '--no-runtime-check',
      'do not run the result on LiteRT.js',
    ),
  }),
  ...{ ...VERDICT, ...REFUSAL, ...SEARCH, ...TARGET, ...RANGES, ...SAMPLING, ...OUTPUT },
};

export const CALIBRATE = {
  /** The statistics of an earlier run, to go on from. */
  resume: flag(statistics, '--resume <file>', 'go on from these statistics'),
  /** Also gathers what this recipe's algorithms need beyond ranges, such as GPTQ's Hessians. */
  recipe: flag(
    recipe,
    '-r, --recipe <name|file>',
    "also gather what this recipe's algorithms need",
  ),
  histograms: flag(boolean, '--histograms', 'gather a histogram of every tensor'),
  ...{ ...RANGES, ...SAMPLING, ...OUTPUT },
};

export const VALIDATE = {
  /** Compares the outputs alone, which is several times faster than comparing every tensor. */
  outputsOnly: flag(
    boolean,
    '--outputs-only',
    'compare no other tensors, which is several times faster',
  ),
  ...{ ...THRESHOLDS, ...VERDICT, ...SAMPLING },
};

const OWN_KERNELS = flag(
  boolean,
  '--force',
  'go on although the stock kernels cannot run the model',
);

export const COMPRESS = {
  /** Compresses each tensor that gains from it, with indices of at most this width. */
  bits: flag(
    whole(1, 7),
    '--bits <n>',
    'compress what gains from it, with indices of 1 to 7 bits',
    { conflicts: 'spec' },
  ),
  /** In place of `bits`: the tensors and their widths, as an object or a YAML file. */
  spec: flag(
    local<CompressionSpec | WholeFile>('a spec or its file'),
    '--spec <file>',
    "the tensors to compress, in TFLite Micro's YAML",
  ),
  /** A TFLM_DECODE op before each reader (the default), or the older COMPRESSION_METADATA entry. */
  form: flag(
    oneOf('decode', 'metadata'),
    '--form <form>',
    'DECODE ops by default, or the older COMPRESSION_METADATA',
  ),
  /** For an Ethos-U, the clustered weights stay plain int8, which Vela then compresses. */
  target: flag(
    oneOf(...MICROCONTROLLERS),
    '--target <runtime>',
    'micro by default; for an Ethos-U, Vela compresses the clustered weights',
  ),
  /** Leaves alone a tensor that has too many distinct values, instead of clustering them. */
  lossless: flag(boolean, '--lossless', 'leave tensors that have too many distinct values'),
  /** Compresses a model that TFLite Micro's stock kernels cannot run, for firmware with its own. */
  force: OWN_KERNELS,
  /** Samples that steer the clustering. Some are held out, to check the result on. */
  calibration: samples,
  ...{ ...VERDICT, ...REFUSAL, holdout: RUNNING.holdout, keepState: RUNNING.keepState },
  ...{ jobs: RUNNING.jobs, ...DATA, ...OUTPUT },
};

export const CHANGE_INTERFACE = {
  ...PORTS,
  /**
   * By tensor name or name in a signature. An input or output that the model computes in float32
   * needs these to become an integer: real = scale * (stored - zeroPoint).
   */
  parameters: flag(scales, '--scale <name=scale[,zero]>', 'for a port that is float inside too', {
    repeats: true,
  }),
  ...OUTPUT,
};

export const CHECK_RUNTIME = {
  /** Seeded synthetic samples are used without it. */
  data: samples,
  outputKind: VERDICT.outputKind,
  ...{ ...RUNTIME_LOCATION, links: RUNNING.links, ...DATA, ...JOB },
};

export const GENERATE = {
  /** 64 by default. It ends sooner at a stop token, and where the model's context is full. */
  maxTokens: whole(1),
  tokenizer: DATA.tokenizer,
  ...JOB,
};

export const EXPORT_FIRMWARE = {
  /** Starts each file name and C identifier; `model` when left out. */
  name: flag(text, '--name <name>', 'starts each file name and identifier; model by default'),
  /** With an Ethos-U, a model that Vela has not compiled is refused. */
  target: flag(
    oneOf(...MICROCONTROLLERS),
    '--target <runtime>',
    'micro by default; an Ethos-U needs the file that Vela wrote',
  ),
  /** Leaves out names, signatures, metadata and other bytes that the device never reads. */
  strip: flag(boolean, '--strip', 'leave out names and other bytes that the device never reads'),
  /** Exports a model that TFLite Micro's stock kernels cannot run, for firmware with its own. */
  force: OWN_KERNELS,
  ...JOB,
};
