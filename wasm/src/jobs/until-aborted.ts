/** The caller's items, but a cancelled job does not wait for the next. */
export async function* untilAborted<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  signal?: AbortSignal,
): AsyncGenerator<Item> {
  const iterator = (async function* () {
    yield* items;
  })();
  let cancel = () => {};
  const onAbort = () => cancel();
  signal?.addEventListener('abort', onAbort);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const step = await new Promise<IteratorResult<Item>>((resolve, reject) => {
        cancel = () => reject(signal?.reason);
        iterator.next().then(resolve, reject);
      });
      if (step.done) return;
      yield step.value;
    }
  } finally {
    signal?.removeEventListener('abort', onAbort);
    // Lets the caller's generator clean up, without waiting for one that is stalled.
    iterator.return().catch(() => {});
  }
}
