import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { compileFunction } from 'node:vm';
import { parentPort } from 'node:worker_threads';
import { type ModuleFactory, serveLiteRt } from '../runtime-check/litert.js';

/** The script is CommonJS in a package of ES modules, so Node will load it as neither. */
function loadScript(path: string): ModuleFactory {
  const body = `${readFileSync(path, 'utf8')}\nreturn ModuleFactory;`;
  return compileFunction(body, ['require', '__dirname'])(createRequire(path), dirname(path));
}

parentPort?.on(
  'message',
  serveLiteRt(loadScript, (message, transfer) => parentPort?.postMessage(message, transfer)),
);
