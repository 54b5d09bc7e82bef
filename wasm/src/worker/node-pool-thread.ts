import { parentPort } from 'node:worker_threads';
import { readDescriptor } from './node-descriptor.js';
import { servePoolThread } from './pool-thread.js';

parentPort?.on('message', servePoolThread({ readDescriptor }));
