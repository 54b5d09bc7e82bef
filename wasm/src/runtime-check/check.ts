// Runs the original and the result on the official runtime. The engine judges those outputs, by the
// same limits as its own.
import { host } from '#host';
import { spreadPlaces } from '../data/spread.js';
import type { RuntimeJudgement } from '../engine/calls.js';
import { postFile } from '../engine/files.js';
import type { Engine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import { Feed } from '../jobs/feed.js';
import { selectSpread } from '../jobs/sampling.js';
import type { FileInput } from '../types/common.js';
import type { LoadedSample } from '../types/data.js';
import type {
  RuntimeCheck,
  RuntimeCheckOptions,
  RuntimeLocation,
  RuntimeSkip,
} from '../types/runtime-check.js';
import type { Selection } from '../worker/tasks.js';
import { runOnLiteRt } from './litert-worker.js';
import { type Outputs, realsOf, Subject } from './subject.js';

/** A suspicion from the first few samples must hold on more. */
export const SAMPLES = { first: 4, confirming: 32 };

/** The runtime holds a model and its packed weights in a heap of 2 GiB. */
export const LARGEST_MODEL_BYTES = 400e6;

/** The outputs of one model that are held at once. */
const HELD_VALUES = 2 ** 24;

/**
 * Relaxed SIMD is experimental in Node 20, whose baseline compiler gives wrong sums in LiteRT's int8
 * MEAN. Later releases and browsers are right, so a fault there must show without it too.
 */
const MISRUNS_RELAXED_SIMD = globalThis.process?.versions?.node?.startsWith('20.') === true;

const TIME_LIMIT = { originalMs: 600_000, resultMs: 60_000, timesOriginal: 200 };

export interface CheckRequest extends Omit<RuntimeCheckOptions, 'data'> {
  original: FileInput;
  result: FileInput;
  /** Of a data set that is open in the engine. Synthetic ones are used without it. */
  samples?: Selection;
  areRandom?: boolean;
  /** The result is for an accelerator, so its speed in WebAssembly would mislead. */
  omitsSpeed?: boolean;
  /** Of the best output on all those samples, where our interpreter has run them already. */
  knownSnrDb?: number;
  /** The caller's own bounds, which hold on the runtime too. */
  bounds?: { maxAccuracyDrop?: number; minSnr?: number; hasMetric?: boolean };
}

/** Ends the check early. */
class Finding extends Error {
  constructor(readonly check: RuntimeCheck) {
    super(check.summary);
  }
}

export const skipped = (cause: RuntimeSkip, reason: string): RuntimeCheck => ({
  status: 'skipped',
  cause,
  summary: `Not run on LiteRT: ${reason}.`,
});

function skip(cause: RuntimeSkip, reason: string): never {
  throw new Finding(skipped(cause, reason));
}

const FAULTS = {
  load: 'LiteRT cannot load the result',
  delegate: "LiteRT's XNNPACK delegate fails on the result",
  inference: 'LiteRT cannot run the result',
};

function fail(cause: keyof typeof FAULTS, message: string): never {
  throw new Finding({ status: 'fail', cause, summary: `${FAULTS[cause]}: ${message}.` });
}

const isBeyondUs = (error: unknown): error is BitpressError =>
  error instanceof BitpressError && ['unsupported', 'bad-data', 'limit'].includes(error.kind);

export const liteRtFolder = ({ wasmFolder }: RuntimeLocation) => wasmFolder ?? host.findLiteRt();

export const NOT_INSTALLED = skipped(
  'not-installed',
  "the package '@litertjs/core' is not installed, or its wasmFolder is not given",
);

export const TOO_LARGE = skipped(
  'size',
  `the model is larger than ${LARGEST_MODEL_BYTES / 1e6} MB`,
);

class Comparison {
  /** Whether to run the build without relaxed SIMD, even where this engine has that. */
  isPlain = false;
  private first?: { wallMs: number; originalMs: number; ms: number };

  constructor(
    private readonly folder: string,
    private readonly original: Subject,
    private readonly result: Subject,
    private readonly request: CheckRequest,
    private readonly runsAtOnce: boolean,
  ) {}

  private trial(subject: Subject, samples: LoadedSample[], limitMs: number) {
    const inferences = samples.map((sample) => subject.inferenceOf(sample));
    const limits = { limitMs, signal: this.request.signal, isPlain: this.isPlain };
    return runOnLiteRt(this.folder, { model: subject.bytes, inferences }, limits);
  }

  async runOriginal(samples: LoadedSample[]) {
    const reply = await this.trial(this.original, samples, TIME_LIMIT.originalMs);
    if ('outputs' in reply) return { ...reply, values: this.original.decode(samples, reply) };
    const { stage, message } = reply;
    if (stage === 'start') skip('not-installed', `LiteRT.js did not start (${message})`);
    if (/custom op/i.test(message)) skip('custom-op', `the model has a custom op (${message})`);
    return skip('original', `the original does not run in LiteRT.js (${message})`);
  }

  /** Models that run at once slow each other, so the first run takes them in turn, and times them. */
  private async runTrials(samples: LoadedSample[]) {
    const runResult = (originalMs: number) =>
      this.trial(this.result, samples, TIME_LIMIT.resultMs + TIME_LIMIT.timesOriginal * originalMs);
    if (this.first && this.runsAtOnce) {
      const { wallMs } = this.first;
      return Promise.all([this.runOriginal(samples), runResult(wallMs * samples.length)]);
    }
    const start = performance.now();
    const before = await this.runOriginal(samples);
    const wallMs = performance.now() - start;
    const after = await runResult(wallMs);
    if ('ms' in after) this.first = { wallMs, originalMs: before.ms, ms: after.ms };
    return [before, after] as const;
  }

  async runBoth(samples: LoadedSample[]) {
    const [before, after] = await this.runTrials(samples);
    if ('stage' in after) {
      const { stage, message } = after;
      if (stage === 'start') skip('not-installed', `LiteRT.js did not start (${message})`);
      fail(stage, message);
    }
    if (after.delegateError && !before.delegateError) fail('delegate', after.delegateError);
    const found = this.result.decode(samples, after);
    // Two short tasks, as this is a page's main thread.
    await new Promise((resume) => setTimeout(resume));
    const { originalMs, ms } = this.first ?? { originalMs: before.ms, ms: after.ms };
    return { samples, expected: before.values, found, originalMs, ms };
  }
}

type Run = Awaited<ReturnType<Comparison['runBoth']>>;

function reportOf(
  original: Subject,
  { samples, originalMs, ms }: Run,
  judgement: RuntimeJudgement,
  { synthetic, omitsSpeed }: { synthetic: boolean; omitsSpeed?: boolean },
): RuntimeCheck {
  const { snrDb, interpreterOutputs } = judgement;
  const outputs = original.signatures.flatMap(({ key: signature, subgraph, outputs: ports }) =>
    ports.flatMap(({ name, tensor }) => {
      const snrIn = (all?: RuntimeJudgement['outputs']) =>
        all?.find((own) => own.subgraph === subgraph && own.tensor === tensor)?.snrDb;
      const db = snrIn(judgement.outputs);
      const interpreterSnrDb = snrIn(interpreterOutputs);
      return db === undefined ? [] : [{ name, signature, snrDb: db, interpreterSnrDb }];
    }),
  );
  const speed = originalMs / ms;
  const figures = { samples: samples.length, synthetic, snrDb, outputs, originalMs, ms, speed };
  const basis = `${samples.length} ${synthetic ? 'synthetic ' : ''}sample${samples.length === 1 ? '' : 's'}`;
  const ours = outputs.find((own) => own.snrDb === snrDb)?.interpreterSnrDb;
  const beside = ours === undefined ? '' : ` (Bitpress's interpreter: ${ours.toFixed(1)})`;
  const gives = judgement.sorted
    ? `LiteRT.js ran it on ${basis}`
    : `LiteRT.js gives ${snrDb.toFixed(1)} dB${beside} on ${basis}`;
  if (!judgement.fault) {
    const summary = omitsSpeed
      ? `${gives}.`
      : `${gives}, at ${speed.toFixed(2)} times the original's speed in WebAssembly.`;
    return { status: 'pass', summary, ...figures };
  }
  const cause = interpreterOutputs ? 'disagreement' : 'collapse';
  return { status: 'fail', cause, summary: `${gives}: ${judgement.finding}.`, ...figures };
}

async function subjectOf(engine: Engine, file: FileInput) {
  const posted = await postFile(file, 'model');
  if ((await engine.run('sizeOf', posted)) > LARGEST_MODEL_BYTES) throw new Finding(TOO_LARGE);
  return Subject.open(engine, file, posted);
}

async function syntheticSamples(engine: Engine, { original, links }: CheckRequest) {
  const feed = await Feed.describe(engine, original, { random: SAMPLES.confirming }, { links });
  return selectSpread(feed, SAMPLES.confirming);
}

async function check(engine: Engine, request: CheckRequest): Promise<RuntimeCheck> {
  const folder = liteRtFolder(request);
  if (folder === undefined) return NOT_INSTALLED;
  const original = await subjectOf(engine, request.original);
  const result = await subjectOf(engine, request.result);
  const { dataset, refs } = request.samples ?? (await syntheticSamples(engine, request));
  const areReal = request.samples !== undefined && !request.areRandom;
  const comparison = new Comparison(folder, original, result, request, engine.threads > 1);

  async function runOn(most: number) {
    const selection = { dataset, refs: spreadPlaces(most, refs.length).map((at) => refs[at]) };
    const loaded = await engine.run('readSamples', selection);
    if (loaded.length === 0) skip('samples', 'the samples chosen for it are invalid');
    if (!loaded.every((sample) => result.takes(sample))) {
      skip('samples', 'the result takes other shapes than the samples have');
    }
    const samples = loaded.map((sample) => {
      const ports = original.portsFor(sample).inputs;
      return { ...sample, inputs: sample.inputs.map((array, at) => realsOf(array, ports[at])) };
    });
    return { selection, ...(await comparison.runBoth(samples)) };
  }

  async function judge(run: Awaited<ReturnType<typeof runOn>>, found: Outputs) {
    const { links, outputKind, knownSnrDb, bounds } = request;
    const tensors = run.samples.map((sample) =>
      original.portsFor(sample).outputs.map(({ tensor }) => tensor),
    );
    const asked = {
      files: { model: request.original, quantized: request.result },
      options: {
        ...bounds,
        links,
        outputKind,
        knownSnrDb,
        tensors,
        basis: areReal ? 'given' : 'random',
      } as const,
      arrays: [...run.expected, ...found].flat(),
    };
    return (await engine.callOnSamples('judgeRuntime', asked, { samples: run.selection })).result;
  }

  let run = await runOn(SAMPLES.first);
  let judgement = await judge(run, run.found);
  const values = run.expected[0].reduce((sum, { data }) => sum + data.length, 1);
  const most = Math.min(SAMPLES.confirming, refs.length, Math.floor(HELD_VALUES / values));
  if (judgement.suspect && most > SAMPLES.first) {
    run = await runOn(most);
    judgement = await judge(run, run.found);
  }
  if (judgement.fault && MISRUNS_RELAXED_SIMD) {
    comparison.isPlain = true;
    run = await runOn(run.selection.refs.length);
    judgement = await judge(run, run.found);
  }
  if (judgement.fault) {
    // A model that draws random numbers differs from itself.
    const again = await judge(run, (await comparison.runOriginal(run.samples)).values);
    judgement.fault = !again.fails;
  }
  return reportOf(original, run, judgement, { ...request, synthetic: !areReal });
}

/** Resolves to a failed or skipped check too. Only a fault of the job itself rejects. */
export async function checkOnLiteRt(engine: Engine, request: CheckRequest): Promise<RuntimeCheck> {
  request.onProgress?.({ stage: 'runtime', done: 0, total: 1 });
  try {
    return await check(engine, request);
  } catch (error) {
    if (error instanceof Finding) return error.check;
    if (isBeyondUs(error) && !request.samples) {
      return skipped('samples', `no samples could be made up for it (${error.message})`);
    }
    throw error;
  }
}
