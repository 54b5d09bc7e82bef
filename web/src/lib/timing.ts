// A single timing on a shared machine, with WebAssembly still being optimized, is off severalfold.

export interface Timing {
  originalMs: number;
  ms: number;
}

const TOLERANCE = 1.1;

/** The shortest times, which other processes disturb least. */
const bestOf = (rounds: Timing[]): Timing => ({
  originalMs: Math.min(...rounds.map(({ originalMs }) => originalMs)),
  ms: Math.min(...rounds.map(({ ms }) => ms)),
});

const isNear = (a: number, b: number) => Math.max(a / b, b / a) <= TOLERANCE;

/** The times, if the earlier and the later half of the rounds give them within a tenth. */
export function steadyTiming(rounds: Timing[]): Timing | undefined {
  const middle = rounds.length >> 1;
  if (middle === 0) return undefined;
  const [first, second] = [rounds.slice(0, middle), rounds.slice(middle)].map(bestOf);
  const repeats =
    isNear(first.ms, second.ms) &&
    isNear(first.originalMs, second.originalMs) &&
    isNear(first.originalMs / first.ms, second.originalMs / second.ms);
  return repeats ? bestOf(rounds) : undefined;
}

export function times(ratio: number, more: string, less: string): string {
  const factor = Math.max(ratio, 1 / ratio);
  return `${factor.toFixed(factor < TOLERANCE ? 2 : 1)}× ${ratio >= 1 ? more : less}`;
}

export const speedOf = ({ originalMs, ms }: Timing) =>
  isNear(originalMs, ms) ? 'As fast' : times(originalMs / ms, 'faster', 'slower');
