// Quantizes seeded one-op cases, and has every runtime run them beside their float originals.
import { crc32 } from 'node:zlib';
import { BitpressError, calibrate, checkTarget, quantize, type NdArray } from 'bitpress';

import { judge } from '../judge.mjs';
import { recipeOf } from '../quantizing.js';
import { buildBatch, CALIBRATED_SAMPLES } from './batch.js';
import { titleOf, type Form } from './forms.js';

export { sweepForms, titleOf } from './forms.js';

/** Why a runtime cannot run a model, or else what is wrong with each of its cases. */
type Verdict = string | (string | null)[];
type Batch = Awaited<ReturnType<typeof buildBatch>>;

const LITERT_KERNELS = ['xnnpack', 'builtin', 'reference'];

/** The steps in an activation's range. A dynamic op rounds its input to 8 bits. */
const LEVELS: Record<string, number> = { int8: 254, int16: 65534, dynamic: 254 };

/** The ops whose outputs have a fixed scale, and that scale for int8. */
const FIXED_STEPS: Record<string, number> = {
  SOFTMAX: 2 ** -8,
  LOGISTIC: 2 ** -8,
  TANH: 2 ** -7,
  L2_NORMALIZATION: 2 ** -7,
  LOG_SOFTMAX: 2 ** -4,
};

const MIXING_OPS = /CONV|CONNECTED|MATMUL|LSTM|SVDF|SOFTMAX|L2_|PROD/;

/** What the kernels' own arithmetic costs, beyond the rounding of their operands. */
function allowance({ op, spec, isLong }: Form, constant: number) {
  const levels = LEVELS[spec.mode] ?? 0;
  const fixedStep = FIXED_STEPS[op] ?? 0;
  const interpolates =
    spec.mode === 'int16' && /^(EXP|LOG|RSQRT|GELU|SOFTMAX|TANH|LOGISTIC)$/.test(op);
  const errors = [
    interpolates && 2 ** -8,
    // Block scales have the 8 bits of bfloat16.
    spec.granularity?.startsWith('BLOCK') && 2 ** -7,
    // The judge's own float sums drift.
    isLong && 2 ** -9,
    // The int16 table ends above zero, so each of up to 1024 terms adds a code to the sum.
    isLong && interpolates && 2 ** -5,
    // A constant operand is rounded like an activation.
    constant > 0 && /^(MUL|PRELU)$/.test(op) && 2 / levels,
  ];
  const constantStep = /^(ADD|SUB)$/.test(op) ? constant / levels : 0;
  return {
    leastStep: constantStep + (spec.mode === 'int16' ? Math.min(fixedStep, 2 ** -15) : fixedStep),
    relativeError: Math.max(...errors.map(Number).filter(Boolean), 0),
    mixes: MIXING_OPS.test(op),
    testsEquality: op.endsWith('EQUAL') && !/LESS|GREATER/.test(op),
  };
}

/** These int16 kernels draw 512 straight pieces across their input's range. */
const inputLevels = ({ op, spec }: Form) =>
  spec.mode === 'int16' && /^(EXP|LOG|RSQRT|GELU)$/.test(op) ? 2 * 512 : LEVELS[spec.mode];

/** The reference SUM adds bare codes, and the reference FULLY_CONNECTED reads no blocks. */
const hasReference = ({ op, spec }: Form) =>
  op !== 'SUM' && !(op === 'FULLY_CONNECTED' && spec.granularity?.startsWith('BLOCK'));

function stacked(arrays: NdArray[]): NdArray {
  const { shape, data: first } = arrays[0]!;
  const data = new Float32Array(arrays.length * first.length);
  arrays.forEach((array, index) => data.set(array.data as Float32Array, index * first.length));
  return { type: 'float32', shape: [arrays.length, ...shape], data };
}

export class Sweep {
  readonly counts = {
    cases: 0,
    quantizedCases: 0,
    withoutShapes: 0,
    microCases: 0,
    microRefusedCases: 0,
    checkedModels: 0,
    checkRefusals: 0,
    faults: 0,
  };
  private faults: string[] = [];

  /** The faults of one model of `size` cases. In every second round it has no stored shapes. */
  async run(form: Form, round: number, size: number) {
    const first = crc32(`${titleOf(form)} ${round}`) % 1e6;
    const seeds = Array.from({ length: size }, (_, index) => first + index);
    this.faults = [];
    await this.runBatch(form, seeds, round % 2 === 0);
    this.counts.faults += this.faults.length;
    return this.faults;
  }

  private async runBatch(form: Form, seeds: number[], hasShapes: boolean) {
    const batch = await buildBatch(form, seeds, hasShapes);
    const title = `${titleOf(form)}${hasShapes ? '' : ' without shapes'}`;
    const { statistics } = await calibrate(
      batch.model,
      batch.samples.slice(0, CALIBRATED_SAMPLES),
      {
        jobs: 1,
      },
    );
    const quantizeFor = (runtime: 'litert' | 'micro') =>
      quantize(batch.model, {
        recipe: recipeOf(form.spec),
        statistics,
        target: { runtime },
        allowDegraded: true,
        runtimeCheck: false,
        jobs: 1,
      }).catch((error: unknown) => {
        const isRefusal =
          error instanceof BitpressError &&
          (error.kind === 'unchanged' || (error.kind === 'unsupported' && runtime === 'micro'));
        if (!isRefusal) this.faults.push(`${title}, for ${runtime}: ${String(error)}`);
      });

    this.counts.cases += seeds.length;
    if (!hasShapes) this.counts.withoutShapes += seeds.length;
    const result = await quantizeFor('litert');
    if (!result) return;
    this.counts.quantizedCases += result.report.layers.filter(
      ({ op, precision }) => op === form.op && precision !== 'float32',
    ).length;
    const kernels = LITERT_KERNELS.filter((name) => name !== 'reference' || hasReference(form));
    const runtimes = hasShapes ? [...kernels, 'micro'] : kernels;
    const { micro, ...verdicts } = await this.judge(form, batch, result.model, runtimes);
    this.record(title, batch, verdicts);
    if (micro === undefined) return;
    await this.compareCheck(title, batch, result.model, micro);

    const forMicro = await quantizeFor('micro');
    this.counts[forMicro ? 'microCases' : 'microRefusedCases'] += seeds.length;
    if (forMicro)
      this.record(title, batch, await this.judge(form, batch, forMicro.model, ['micro']));
  }

  /** Each runtime's verdict on `model`, which stands for the batch's float one. */
  async judge(form: Form, batch: Batch, model: Uint8Array, runtimes: string[]) {
    return (await judge('differential.judge_cases', {
      source: batch.model,
      model,
      inputs: batch.samples[0]!.map((_, input) => stacked(batch.samples.map((one) => one[input]!))),
      calibrated: CALIBRATED_SAMPLES,
      levels: LEVELS[form.spec.mode] ?? 0,
      input_levels: inputLevels(form) ?? 0,
      cases: batch.cases.map((one) => ({ ...one, ...allowance(form, one.constant) })),
      runtimes,
    })) as Record<string, Verdict>;
  }

  private problemsOf({ cases }: Batch, verdict: Verdict) {
    if (typeof verdict === 'string') return [`seeds from ${cases[0]!.seed}: ${verdict}`];
    return cases.flatMap(({ seed, text }, index) =>
      verdict[index] ? [`seed ${seed} (${text}): ${verdict[index]}`] : [],
    );
  }

  private record(title: string, batch: Batch, verdicts: Record<string, Verdict>) {
    for (const [runtime, verdict] of Object.entries(verdicts)) {
      for (const problem of this.problemsOf(batch, verdict))
        this.faults.push(`${title}, on ${runtime}: ${problem}`);
    }
  }

  /** A model that was made for LiteRT must pass the check just if TFLite Micro runs it rightly. */
  private async compareCheck(title: string, batch: Batch, model: Uint8Array, verdict: Verdict) {
    const { problems } = await checkTarget(model, 'micro');
    const [seen] = this.problemsOf(batch, verdict);
    this.counts.checkedModels++;
    if (problems.length > 0) this.counts.checkRefusals++;
    if (seen && problems.length === 0) this.faults.push(`${title}, check passes: ${seen}`);
    // The judge has only the portable kernels, and the check also speaks for the vendors'.
    if (!seen && problems.some(({ code }) => code !== 'vendor-kernel'))
      this.faults.push(`${title}, check refuses what runs: ${problems[0]!.reason}`);
  }
}
