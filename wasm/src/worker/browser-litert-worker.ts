// A classic worker, since LiteRT.js's runtime is a classic script.
import { type ModuleFactory, serveLiteRt } from '../runtime-check/litert.js';

declare function importScripts(url: string): void;

function loadScript(url: string) {
  importScripts(url);
  return Reflect.get(self, 'ModuleFactory') as ModuleFactory;
}

const handle = serveLiteRt(loadScript, (message, transfer) => postMessage(message, { transfer }));
addEventListener('message', (event) => handle(event.data));
