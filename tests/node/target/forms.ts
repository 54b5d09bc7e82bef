// One model for each op and each form in which Bitpress writes it.
import { opSupport, quantize, type Target, type WeightStorage } from 'bitpress';
import { caseGraph, opCases, tableCases } from '../../support/op-cases.js';
import { recipeOf, type RuleSpec, samplesFor } from '../../support/quantizing.js';

export interface Form extends RuleSpec {
  op: string;
}

const weightForms = (mode: RuleSpec['mode'], storages: WeightStorage[]): RuleSpec[] =>
  storages.flatMap((storage) =>
    (storage.endsWith('blocks') ? ['BLOCKWISE_32'] : ['CHANNELWISE', 'TENSORWISE']).map(
      (granularity) => ({ mode, bits: Number(storage[3]), granularity }),
    ),
  );

const staticForms = (mode: 'int8' | 'int16', storages?: WeightStorage[]): RuleSpec[] =>
  storages?.length === 0 ? [{ mode }] : weightForms(mode, storages ?? []);

export const forms: Form[] = (await opSupport())
  .filter(({ op }) => op in opCases)
  .flatMap(({ op, int8, int16, dynamic, weightOnly }) =>
    [
      ...staticForms('int8', int8?.weights),
      ...staticForms('int16', int16?.weights),
      ...weightForms('dynamic', dynamic),
      ...weightForms('weight-only', weightOnly),
      ...(weightOnly.length > 0 ? [{ mode: 'float16' as const }] : []),
    ].map((spec) => ({ op, ...spec })),
  );

export const titleOf = ({ op, mode, bits, granularity }: Form) =>
  [op, mode, bits, granularity].filter(Boolean).join(' ');

export async function sourceOf({ op, mode }: Form) {
  const one = (mode !== 'float' && !mode.startsWith('int') && tableCases[op]) || opCases[op];
  const source = await caseGraph(one).build();
  // The int16 comparisons take only scales of 1/256 or more.
  const isWide = mode === 'int16' && /EQUAL|LESS|GREATER/.test(op);
  return { source, samples: await samplesFor(source, 2, isWide ? [-500, 500] : one.range) };
}

/** The op's float model, quantized to that form as far as the target lets it be. */
export async function modelOf(form: Form, target?: Target) {
  const { op, ...spec } = form;
  const { source, samples } = await sourceOf(form);
  const { model } = await quantize(source, {
    recipe: recipeOf({ ...spec, operation: op }),
    calibration: samples,
    target,
    jobs: 1,
    allowDegraded: true,
    holdout: 0,
    runtimeCheck: false,
  });
  return { source, model, samples };
}

/** The same, or nothing if the target leaves the op in float. */
export const modelForTarget = (form: Form, target: Target) =>
  modelOf(form, target).catch((error: Error) => {
    if (!error.message.includes('would quantize no op')) throw error;
  });
