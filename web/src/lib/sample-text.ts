// A sample reaches the page as token ids. Its origin says where its text is.

const LONGEST_FILE_BYTES = 2 ** 26;

/** Undefined unless the sample is a line of a loose text file, or of JSON Lines. */
export async function textAt(origin: string, files: readonly File[]): Promise<string | undefined> {
  const [, number, name] = /^line (\d+) of '([^]*\.(?:txt|md|jsonl|ndjson))'$/i.exec(origin) ?? [];
  const file = files.find((own) => own.name === name);
  if (!file || file.size > LONGEST_FILE_BYTES) return undefined;
  const line = (await file.text())
    .split(/\r\n?|\n/, Number(number))
    .at(-1)
    ?.trim();
  if (!line || !/^[{"]/.test(line)) return line;
  try {
    const record = JSON.parse(line);
    return typeof record === 'string'
      ? record
      : typeof record.text === 'string'
        ? record.text
        : line;
  } catch {
    // Prose may begin with a quotation mark too.
    return line;
  }
}
