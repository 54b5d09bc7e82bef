// Finds which of the sample files cannot be used, so that one bad file does not condemn the rest.
import type { DataSummary } from 'bitpress';

const MOST_FAULTS = 10;

export interface SampleFault {
  /** Absent where no single file is to blame. */
  file?: File;
  error: Error;
}

export interface SampleFaults {
  faults: SampleFault[];
  /** Of the files that have no fault, if they can be used without the others. */
  rest?: { files: File[]; samples: number };
}

/** The module's messages quote the name of the file, or of an entry in it. */
function blamedBy({ message }: Error, files: File[]): File | undefined {
  const named = files.filter(({ name }) =>
    ["'", '/'].some((end) => message.includes(`'${name}${end}`)),
  );
  return named.length === 1 ? named[0] : undefined;
}

/** `first` is the error that reading all the files gave. */
export async function findFaults(
  all: readonly File[],
  first: Error,
  read: (files: File[]) => Promise<DataSummary>,
): Promise<SampleFaults> {
  const faults: SampleFault[] = [];
  let [files, error] = [[...all], first];
  while (faults.length < MOST_FAULTS && all.length > 1) {
    const file = blamedBy(error, files);
    if (!file) break;
    faults.push({ file, error });
    files = files.filter((other) => other !== file);
    if (files.length === 0) break;
    try {
      return { faults, rest: { files, samples: (await read(files)).samples } };
    } catch (next) {
      error = next as Error;
    }
  }
  // Where nothing usable is left, the cause is seldom in the files: a setting may be missing.
  return { faults: [{ error: first }] };
}
