// Finds state that a streaming model passes from an output to an input, where nobody said so.
import { numbersOf } from '../data/convert.js';
import { signaturesOf } from '../data/names.js';
import type { Engine } from '../engine/job.js';
import { BitpressError } from '../errors.js';
import type { FileInput, Warning } from '../types/common.js';
import type { DataInput } from '../types/data.js';
import type { PortInfo, SignatureInfo } from '../types/inspection.js';
import type { SamplingOptions, StateLink } from '../types/jobs.js';
import { Feed } from './feed.js';
import { isRandom } from './judging.js';
import { selectSpread } from './sampling.js';

const SAMPLES_LOOKED_AT = 16;
const BEFORE = /^(in|input|prev|previous|past|old)$/;
const AFTER = /^(out|output|next|present|new|updated)$/;

/** A name without its words of direction: "state0" for "stateIn_0". */
const stemOf = ({ name }: PortInfo, direction: RegExp) =>
  (name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [])
    .map((word) => word.toLowerCase())
    .filter((word) => !direction.test(word))
    .join('');

/** The inputs that have one output of the same stem, type and shape. */
function pairsByName({ inputs, outputs }: SignatureInfo) {
  return inputs.flatMap((input, position) => {
    const stem = stemOf(input, BEFORE);
    const alike = outputs.filter(
      (output) =>
        stemOf(output, AFTER) === stem &&
        output.type === input.type &&
        output.shape.join() === input.shape.join(),
    );
    if (!/[a-z]/.test(stem) || alike.length !== 1) return [];
    return [{ position, link: { output: alike[0].name, input: input.name } }];
  });
}

/** Zeros stand in for a state that the user does not have. Samples that hold one are kept. */
async function find(engine: Engine, model: FileInput, data: DataInput, options: SamplingOptions) {
  const { result } = await engine.call('modelInterface', { files: { model } });
  const [signature, ...others] = signaturesOf(result);
  if (others.length > 0 || result.language || signature.inputs.length < 2) return [];
  const pairs = pairsByName(signature);
  if (pairs.length === 0) return [];
  const feed = await Feed.describe(engine, model, data, options);
  // An iterable can be read only once.
  if (feed.count === 0) return [];
  const samples = await engine.run('readSamples', await selectSpread(feed, SAMPLES_LOOKED_AT));
  const unfed = pairs.filter(({ position }) =>
    samples.every(({ inputs }) => numbersOf(inputs[position]).every((value) => value === 0)),
  );
  return unfed.length < signature.inputs.length ? unfed.map(({ link }) => link) : [];
}

/** The options with such links, unless they say how state passes. */
export async function withPlainLinks<Options extends SamplingOptions>(
  engine: Engine,
  model: FileInput,
  data: DataInput | undefined,
  options: Options,
): Promise<{ options: Options; warnings: Warning[] }> {
  const isSaid = options.links !== undefined || options.keepState === false;
  if (isSaid || data === undefined || isRandom(data)) return { options, warnings: [] };
  const links: StateLink[] = await find(engine, model, data, options).catch((error) => {
    // The job itself says what is wrong with its model or samples.
    if (error instanceof BitpressError && error.kind !== 'out-of-memory') return [];
    throw error;
  });
  if (links.length === 0) return { options, warnings: [] };
  const fed = links.map(({ output, input }) => `'${input}' from '${output}'`).join(', ');
  const message =
    `The samples hold only zeros for the model's state, so they run as one stream that feeds ${fed}. ` +
    'If each starts afresh, give --reset-state (keepState: false).';
  return { options: { ...options, links }, warnings: [{ code: 'state-linked', message }] };
}
