// Runs the original and the result on the official runtime, and compares the result's fidelity
// there with what our interpreter finds on the same samples.
import { host } from '#host';
import { spreadPlaces } from '../data/spread.js';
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
import {
  AMPLE_DB,
  COLLAPSE_DB,
  disagrees,
  type Energies,
  energiesOf,
  isSilent,
  snrOf,
  USUAL_GAP_DB,
} from './fidelity.js';
import { runOnLiteRt } from './litert-worker.js';
import { type Outputs, realsOf, Subject } from './subject.js';

/** A suspicion from the first few samples must hold on more. */
export const SAMPLES = { first: 4, confirming: 32 };

/** The runtime holds a model and its packed weights in a heap of 2 GiB. */
export const LARGEST_MODEL_BYTES = 400e6;

/** The outputs of one model that are held at once. */
const HELD_VALUES = 2 ** 24;

const TIME_LIMIT = { originalMs: 600_000, resultMs: 60_000, timesOriginal: 200 };

export interface CheckRequest extends Omit<RuntimeCheckOptions, 'data'> {
  original: FileInput;
  result: FileInput;
  /** Of a data set that is open in the engine. Synthetic ones are used without it. */
  samples?: Selection;
  areRandom?: boolean;
  /** Of the best output on all those samples, where our interpreter has run them already. */
  knownSnrDb?: number;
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
  constructor(
    private readonly folder: string,
    private readonly original: Subject,
    private readonly result: Subject,
    private readonly request: CheckRequest,
  ) {}

  private trial(subject: Subject, samples: LoadedSample[], limitMs: number) {
    const inferences = samples.map((sample) => subject.inferenceOf(sample));
    const limits = { limitMs, signal: this.request.signal };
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

  async runBoth(samples: LoadedSample[]) {
    const start = performance.now();
    const before = await this.runOriginal(samples);
    const limitMs = TIME_LIMIT.resultMs + TIME_LIMIT.timesOriginal * (performance.now() - start);
    const after = await this.trial(this.result, samples, limitMs);
    if ('stage' in after) {
      const { stage, message } = after;
      if (stage === 'start') skip('not-installed', `LiteRT.js did not start (${message})`);
      fail(stage, message);
    }
    if (after.delegateError && !before.delegateError) fail('delegate', after.delegateError);
    const values = this.result.decode(samples, after);
    // Two short tasks, as this is a page's main thread.
    await new Promise((resume) => setTimeout(resume));
    const outputs = this.byOutput(samples, before.values, values);
    return { samples, outputs, expected: before.values, originalMs: before.ms, ms: after.ms };
  }

  /** Undefined where our interpreter lacks an op. */
  async interpretBoth(samples: LoadedSample[]) {
    try {
      const expected = await this.original.interpret(samples);
      return this.byOutput(samples, expected, await this.result.interpret(samples));
    } catch (error) {
      if (isBeyondUs(error)) return undefined;
      throw error;
    }
  }

  byOutput(samples: LoadedSample[], expected: Outputs, actual: Outputs) {
    const outputs = new Map<object, { name: string; signature: string; energies: Energies[] }>();
    samples.forEach((sample, index) => {
      const { key: signature, outputs: ports } = this.original.portsFor(sample);
      ports.forEach((port, at) => {
        const own = outputs.get(port) ?? { name: port.name, signature, energies: [] };
        own.energies.push(energiesOf(expected[index][at], actual[index][at] ?? []));
        outputs.set(port, own);
      });
    });
    return [...outputs.values()];
  }

  async measure(samples: LoadedSample[], areReal: boolean) {
    const run = await this.runBoth(samples);
    const ample = Math.min(AMPLE_DB, (this.request.knownSnrDb ?? Infinity) - USUAL_GAP_DB);
    const isPoor = (energies: Energies[]) => !isSilent(energies) && snrOf(energies) < ample;
    const needsOurs = run.outputs.some(({ energies }) => isPoor(energies));
    const ours = needsOurs ? await this.interpretBoth(samples) : undefined;
    const outputs = run.outputs.map(({ energies, ...port }, at) => ({
      ...port,
      snrDb: snrOf(energies),
      interpreterSnrDb: ours && snrOf(ours[at].energies),
      silent: isSilent(energies),
      suspect:
        isPoor(energies) &&
        (ours ? disagrees(energies, ours[at].energies) : areReal && snrOf(energies) < COLLAPSE_DB),
    }));
    return { ...run, outputs };
  }
}

type Measurement = Awaited<ReturnType<Comparison['measure']>>;

function reportOf(
  { samples, outputs, originalMs, ms }: Measurement,
  synthetic: boolean,
): RuntimeCheck {
  const heard = outputs.filter(({ silent }) => !silent);
  const snrDb = Math.min(...(heard.length > 0 ? heard : outputs).map((own) => own.snrDb), 200);
  const figures = {
    samples: samples.length,
    synthetic,
    snrDb,
    outputs: outputs.map(({ name, signature, snrDb, interpreterSnrDb }) => ({
      name,
      signature,
      snrDb,
      interpreterSnrDb,
    })),
    originalMs,
    ms,
    speed: originalMs / ms,
  };
  const basis = `${samples.length} ${synthetic ? 'synthetic ' : ''}sample${samples.length === 1 ? '' : 's'}`;
  const wrong = outputs.find(({ suspect }) => suspect);
  if (!wrong) {
    const ours = outputs.find((own) => own.snrDb === snrDb)?.interpreterSnrDb;
    const beside = ours === undefined ? '' : ` (Bitpress's interpreter: ${ours.toFixed(1)})`;
    const summary = `LiteRT.js gives ${snrDb.toFixed(1)} dB${beside} on ${basis}, at ${figures.speed.toFixed(2)} times the original's speed in WebAssembly.`;
    return { status: 'pass', summary, ...figures };
  }
  const found = `On LiteRT the output '${wrong.name}' has ${wrong.snrDb.toFixed(1)} dB on ${basis}`;
  if (wrong.interpreterSnrDb === undefined)
    return { status: 'fail', cause: 'collapse', summary: `${found}.`, ...figures };
  const summary = `${found}, where Bitpress's interpreter finds ${wrong.interpreterSnrDb.toFixed(1)} dB.`;
  return { status: 'fail', cause: 'disagreement', summary, ...figures };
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
  async function load(most: number) {
    const picked = spreadPlaces(most, refs.length).map((at) => refs[at]);
    const loaded = await engine.run('readSamples', { dataset, refs: picked });
    if (loaded.length === 0) skip('samples', 'the samples chosen for it are invalid');
    if (!loaded.every((sample) => result.takes(sample))) {
      skip('samples', 'the result takes other shapes than the samples have');
    }
    return loaded.map((sample) => {
      const ports = original.portsFor(sample).inputs;
      return { ...sample, inputs: sample.inputs.map((array, at) => realsOf(array, ports[at])) };
    });
  }

  const comparison = new Comparison(folder, original, result, request);
  const areReal = request.samples !== undefined && !request.areRandom;
  let found = await comparison.measure(await load(SAMPLES.first), areReal);
  const isSuspect = () => found.outputs.some(({ suspect }) => suspect);
  const values = found.expected[0].reduce((sum, { length }) => sum + length, 1);
  const most = Math.min(SAMPLES.confirming, refs.length, Math.floor(HELD_VALUES / values));
  if (isSuspect() && most > SAMPLES.first)
    found = await comparison.measure(await load(most), areReal);
  if (isSuspect()) {
    // A model that draws random numbers differs from itself.
    const again = await comparison.runOriginal(found.samples);
    comparison.byOutput(found.samples, found.expected, again.values).forEach(({ energies }, at) => {
      found.outputs[at].suspect &&= snrOf(energies) >= AMPLE_DB;
    });
  }
  return reportOf(found, !areReal);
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
