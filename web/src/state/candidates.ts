// The models that were made, tried or estimated on one set of samples, to be set side by side.
import type { ExpectedSpeed } from 'bitpress';
import { formatBytes } from '../lib/format';
import { EXACT_DB, formatSnr } from '../lib/quality';
import { resultsOf, showResult, type Result, type Run } from './models';
import { sameSamples } from './request';
import { pickCandidate, pickPoint } from './runs';

export interface Candidate {
  /** Only a result exists as a file. `tried` is by `auto`, and `estimated` by the search. */
  kind: 'result' | 'tried' | 'estimated';
  name: string;
  bytes: number;
  /** That of its worst output. */
  snrDb: number;
  speed?: ExpectedSpeed;
  /** Shows it, after making it if need be. */
  take: () => unknown;
}

export const figuresOf = ({ bytes, snrDb }: Candidate) =>
  `${formatBytes(bytes)}, ${formatSnr(snrDb)}`;

function measured(result: Result): Candidate[] {
  const { validation, label, file, run } = result;
  if (!validation) return [];
  const figures = { bytes: file.size, snrDb: validation.worstSnrDb };
  const take = () => showResult(result);
  return [{ kind: 'result', name: label, ...figures, speed: run?.report.expectedSpeed, take }];
}

function tried(owner: Result, results: Result[]): Candidate[] {
  const { run, file } = owner;
  if (!run?.report.auto) return [];
  return run.report.auto.candidates.flatMap((candidate) => {
    const { name, bytes, worstSnrDb: snrDb, expectedSpeed: speed, recipe, chosen } = candidate;
    if (bytes === undefined || snrDb === undefined || !recipe) return [];
    // Under a limit on size, the chosen candidate is only where the search began.
    const isMade =
      (chosen && bytes === file.size) ||
      results.some((other) => other.run?.request.recipe.rules === recipe);
    const take = () => pickCandidate(owner, run, candidate);
    return isMade ? [] : [{ kind: 'tried', name, bytes, snrDb, speed, take }];
  });
}

function estimated(model: Result, run: Run, results: Result[]): Candidate[] {
  return run.curve.flatMap((point) => {
    const { bytes, worstSnrDb: snrDb, expectedSpeed: speed, precisions } = point;
    if (results.some((other) => other.file.size === bytes && other.run?.curve === run.curve))
      return [];
    const mix = Object.entries(precisions).map(([precision, count]) => `${count} ${precision}`);
    const take = () => pickPoint(model, run, point);
    return [{ kind: 'estimated', name: mix.join(', '), bytes, snrDb, speed, take }];
  });
}

export function candidatesOf(model: Result, run: Run): Candidate[] {
  const results = resultsOf(model).filter(({ samples }) => sameSamples(samples, model.samples));
  const all = [
    ...estimated(model, run, results),
    ...results.flatMap((result) => tried(result, results)),
    ...results.flatMap(measured),
  ];
  // Of those that would be listed alike, the last stays. One without error is the float model.
  const distinct = new Map(
    all.map((one) => [`${one.kind === 'estimated'} ${figuresOf(one)}`, one]),
  );
  return [...distinct.values()].filter(({ snrDb }) => snrDb < EXACT_DB);
}
