// A worker's links to the others in a call that they make together. core/base/tasks.h tells how they
// share it, and wasm/bindings/peers.h is the other side.
import type { WorkerHost } from './reader.js';

/** One worker's messages, in order. */
export interface Inbox {
  /** Blocks, or else resolves, once there is a message to take. */
  wait(): void | Promise<void>;
  take(): Uint8Array;
}

export class Peers {
  readonly count: number;
  readonly rank: number;
  private readonly inboxes: (Inbox | undefined)[];

  /** `ports` leads to each worker by its rank, with a gap for this one. */
  constructor(
    host: WorkerHost,
    private readonly ports: (MessagePort | undefined)[],
  ) {
    this.count = ports.length;
    this.rank = ports.indexOf(undefined);
    this.inboxes = ports.map((port) => port && host.listen(port));
  }

  send(message: Uint8Array) {
    for (const port of this.ports) {
      if (!port) continue;
      const copy = message.slice();
      port.postMessage(copy, [copy.buffer]);
    }
  }

  waitForPeer(rank: number) {
    return this.inboxes[rank]?.wait();
  }

  take(rank: number) {
    return this.inboxes[rank]?.take();
  }

  /** An empty message tells any worker that still waits for this one to give up. */
  leave() {
    this.send(new Uint8Array());
  }

  /** Only once all have left: a port that closes may drop what it has not delivered. */
  close() {
    for (const port of this.ports) port?.close();
  }
}
