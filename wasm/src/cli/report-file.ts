import { BitpressError } from '../errors.js';
import { withJsonFile } from './side-file.js';

/** Runs a job and writes its report to `path`, if one is given. A refused result has one too. */
export async function withReport<Report>(
  path: string | undefined,
  otherFiles: unknown[],
  job: () => Promise<{ report: Report }>,
): Promise<Report> {
  const outcome = await withJsonFile(
    path,
    otherFiles,
    () =>
      job().catch((error: unknown) => {
        if (error instanceof BitpressError && error.report) return error;
        throw error;
      }),
    ({ report }) => report,
  );
  if (outcome instanceof BitpressError) throw outcome;
  return outcome.report;
}
