/** JavaScript Promise Integration, which lets WebAssembly wait for a promise. */
interface Jspi {
  Suspending: new (imported: unknown) => WebAssembly.ImportValue;
  promising(exported: () => void): () => Promise<void>;
}

/** Absent in older browsers, and in Node 20, whose workers can block instead. */
export const jspi = 'Suspending' in WebAssembly ? (WebAssembly as unknown as Jspi) : undefined;
