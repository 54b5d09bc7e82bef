import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';
import { parentPort } from 'node:worker_threads';
import { type ModuleFactory, serveLiteRt } from '../runtime-check/litert.js';
import type { ToLiteRt } from '../runtime-check/protocol.js';

/** The script is CommonJS in a package of ES modules, so Node will load it as neither. */
function loadScript(path: string): ModuleFactory {
  const body = `${readFileSync(path, 'utf8')}\nreturn ModuleFactory;`;
  return compileFunction(body, ['require', '__dirname'])(createRequire(path), dirname(path));
}

/**
 * Relaxed SIMD is experimental in Node 20, whose baseline compiler gives wrong sums in LiteRT's int8
 * MEAN. Later releases and browsers are right, so that would refuse a sound model.
 */
const misrunsRelaxedBuild = process.versions.node.startsWith('20.');

const serve = serveLiteRt(loadScript, (message, transfer) =>
  parentPort?.postMessage(message, transfer),
);

parentPort?.on('message', (message: ToLiteRt) =>
  serve('folder' in message && misrunsRelaxedBuild ? { ...message, build: 'simd' } : message),
);
