// A worker's links to the others in a call that they make together. core/base/tasks.h tells how they
// share it, and wasm/bindings/peers.h is the other side.
import { COUNTER } from '../engine/protocol.js';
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
  private tasksAskedFor = 0;

  /** `ports` leads to each worker by its rank, with a gap for this one. */
  constructor(
    host: WorkerHost,
    private readonly ports: (MessagePort | undefined)[],
    private readonly counters?: Int32Array,
  ) {
    this.count = ports.length;
    this.rank = ports.indexOf(undefined);
    this.inboxes = ports.map((port) => port && host.listen(port, counters));
  }

  /** Without counters, the tasks are dealt out in turn. */
  claim(number: number) {
    if (!this.counters) return number % this.count === this.rank;
    const task = this.tasksAskedFor++;
    return Atomics.compareExchange(this.counters, COUNTER.claimed, task, task + 1) === task;
  }

  send(message: Uint8Array) {
    for (const port of this.ports) {
      if (!port) continue;
      const copy = message.slice();
      port.postMessage(copy, [copy.buffer]);
    }
    if (!this.counters) return;
    Atomics.add(this.counters, COUNTER.sent, 1);
    Atomics.notify(this.counters, COUNTER.sent);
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
