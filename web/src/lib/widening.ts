// Finds the layer that costs the outputs most, and the smallest step that mends it.
import type { LayerReport, MatchedOp, Recipe, SubgraphInfo } from 'bitpress';
import { constantBehind, tensorsAt } from './operators';
import { ruleFor, withOverride, type Mode } from './rules';

/** Less than this is within what other samples would change. */
export const LEAST_GAIN_DB = 0.5;
/** A narrower step is preferred if it gains this share of the dB that the widest does. */
const ENOUGH_OF_BEST = 2 / 3;
/** After so many trials the search stops looking back, and only narrows down. */
const THOROUGH_TRIALS = 12;

/** A layer that a rule can single out. */
export interface Layer extends LayerReport {
  match: MatchedOp;
}

/** The outputs' noise as a share of their signal, under these rules. */
export type NoiseOf = (rules: Recipe) => Promise<number>;

export const gainDb = (before: number, after: number) => 10 * Math.log10(before / after);

const widened = (rules: Recipe, layers: Layer[], mode: Mode) =>
  layers.reduce((all, { match }) => withOverride(all, match, ruleFor(match, mode)), rules);

/**
 * The layers' noises about add up at the outputs, so leaving the first n in float tells what those
 * cost. Halving the costliest stretch again and again ends at the costliest layer.
 */
export async function costliestLayer(
  rules: Recipe,
  layers: Layer[],
  noise: number,
  noiseOf: NoiseOf,
) {
  let stretches = [{ start: 0, end: layers.length, before: noise, after: 0 }];
  for (let trials = 1; ; trials++) {
    stretches.sort((a, b) => b.before - b.after - (a.before - a.after));
    const [worst, ...others] = stretches;
    if (worst.end - worst.start === 1) return layers[worst.start];
    const middle = (worst.start + worst.end) >> 1;
    const between = await noiseOf(widened(rules, layers.slice(0, middle), 'float32'));
    stretches = [
      { ...worst, end: middle, after: between },
      { ...worst, start: middle, before: between },
      ...(trials < THOROUGH_TRIALS ? others : []),
    ];
  }
}

/** The layers that round what this one reads, and those that only move it on the way. */
export function producersOf(layer: Layer, layers: Layer[], graph: SubgraphInfo): Layer[] {
  const found = new Set([layer]);
  for (const reader of found) {
    const inputs = tensorsAt(graph, graph.operators[reader.index].inputs);
    const scale = tensorsAt(graph, graph.operators[reader.index].outputs)[0]?.quantization?.scale;
    for (const input of inputs) {
      const isMoved = scale !== undefined && input.quantization?.scale === scale;
      if (constantBehind(graph, input) || (reader !== layer && !isMoved)) continue;
      const producer = layers.find(
        ({ subgraph, index }) => subgraph === layer.subgraph && index === input.producer,
      );
      if (producer) found.add(producer);
    }
  }
  return [...found].slice(1);
}

/** The narrowest first. Those with integer weights have 8-bit ones. */
function widerModes({ precision, weights }: LayerReport): Mode[] {
  const hasNarrowWeights = weights && /int[24]$/.test(weights.type);
  const same = hasNarrowWeights && precision !== 'other' ? [precision] : [];
  const next = { int8: 'int16', dynamic: 'weight-only' } as const;
  const wider = precision === 'int8' || precision === 'dynamic' ? [next[precision]] : [];
  return [...same, ...wider, 'float32'];
}

/** Every way to widen the layer, the cheapest first. */
export function stepsFor(rules: Recipe, layer: Layer, producers: Layer[]) {
  const isStatic = ({ precision }: Layer) => precision === 'int8' || precision === 'int16';
  const rounding = isStatic(layer) ? producers.filter(isStatic) : [];
  return widerModes(layer).flatMap((mode) =>
    [
      [layer],
      ...(rounding.length > 0 && mode !== layer.precision ? [[...rounding, layer]] : []),
    ].map((layers) => ({ layers, rules: widened(rules, layers, mode) })),
  );
}

/** Of steps in order of cost, the first that gains nearly what the best does, if that is any. */
export function worthwhile<Step extends { gainDb: number }>(steps: Step[]): Step | undefined {
  const best = Math.max(...steps.map((step) => step.gainDb));
  return steps.find((step) => step.gainDb >= Math.max(LEAST_GAIN_DB, ENOUGH_OF_BEST * best));
}
