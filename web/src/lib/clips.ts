// A sample reaches the page as features. Its origin says where its sound is.

export interface Clip {
  file: File;
  startSeconds: number;
}

/** Undefined unless the sample is from a WAV file that is loose or in a folder. */
export function clipAt(origin: string, files: readonly File[]): Clip | undefined {
  const [, name, start] = /^'([^]*)' from ([\d.]+) s$/.exec(origin) ?? [];
  const file = files.find((own) => own.name === name);
  return file && { file, startSeconds: Number(start) };
}

/**
 * Plays until the file ends or `signal` is aborted. An audio element would need a blob: URL, which
 * the content security policy forbids.
 */
export async function play({ file, startSeconds }: Clip, signal: AbortSignal): Promise<void> {
  const context = new AudioContext();
  try {
    const buffer = await context.decodeAudioData(await file.arrayBuffer());
    if (signal.aborted) return;
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    await new Promise((resolve) => {
      source.onended = resolve;
      signal.addEventListener('abort', resolve);
      source.start(0, startSeconds);
    });
  } finally {
    await context.close();
  }
}
