import { upTo } from '../../lib/numbers';

const [WIDTH, HEIGHT] = [360, 76];
const STEPS = 24;
const STEP_WIDTH = WIDTH / STEPS;
const LEVEL_HEIGHT = 9;

const signalAt = (x: number) => 40 + 21 * Math.sin(x / 36 - 0.9) + 9 * Math.sin(x / 17 + 1);

/** A smooth signal over its quantized form. */
export function Wave() {
  const curve = upTo(WIDTH / 3 + 1).map((n) => `${n * 3} ${HEIGHT - signalAt(n * 3)}`);
  return (
    <svg class="wave" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} aria-hidden="true">
      {upTo(STEPS).flatMap((step) => {
        const levels = Math.round(signalAt((step + 0.5) * STEP_WIDTH) / LEVEL_HEIGHT);
        return upTo(levels).map((level) => (
          <rect
            x={step * STEP_WIDTH + 1}
            y={HEIGHT - (level + 1) * LEVEL_HEIGHT}
            width={STEP_WIDTH - 2}
            height={LEVEL_HEIGHT - 2}
            rx={1.5}
            opacity={level === levels - 1 ? 1 : 0.1 + (0.25 * level) / levels}
          />
        ));
      })}
      <path d={`M${curve.join('L')}`} />
    </svg>
  );
}
