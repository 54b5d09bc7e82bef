/** A stream that gathers a Blob, which the browser may keep on disk instead of in the page. */
export function blobSink() {
  const parts: Blob[] = [];
  return {
    output: new WritableStream<Uint8Array>({
      write: (chunk) => void parts.push(new Blob([chunk as BlobPart])),
    }),
    blob: () => new Blob(parts),
  };
}
