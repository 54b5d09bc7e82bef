import type { CompressionReport } from './types/compression.js';
import type { Report } from './types/report.js';

export type ErrorKind =
  /** The model or container breaks its format. */
  | 'malformed'
  /** Valid, but beyond Bitpress or the chosen target. */
  | 'unsupported'
  | 'bad-recipe'
  /** Samples or statistics that do not fit the model. */
  | 'bad-data'
  | 'bad-argument'
  /** A file could not be read or written. */
  | 'io'
  /** Past one of the stated limits. */
  | 'limit'
  | 'out-of-memory'
  /** The job would hand back the model it was given. */
  | 'unchanged'
  /** The result runs, but its outputs are too far from the original's. */
  | 'degraded'
  /** No model reaches the size or quality asked for. */
  | 'goal-not-met'
  /** A fault in Bitpress. */
  | 'internal';

/** Every failure but a cancelled job, which rejects with its signal's reason. */
export class BitpressError extends Error {
  override readonly name = 'BitpressError';

  constructor(
    readonly kind: ErrorKind,
    message: string,
    /** Of a result that was made and then refused. */
    readonly report?: Report | CompressionReport,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);

/** `action` completes "Cannot ...", as in "read 'model.tflite'". */
export function ioError(action: string, error: unknown): BitpressError {
  if (error instanceof BitpressError) return error;
  // Node words it "ENOENT: no such file or directory, open 'x'".
  const cause = /^E[A-Z]+: ([^,]+),/.exec(messageOf(error))?.[1] ?? messageOf(error);
  return new BitpressError('io', `Cannot ${action}: ${cause}`);
}
