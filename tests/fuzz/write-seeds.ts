// Usage: TARGET FOLDER
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seeds } from './seeds.js';

const [target, folder] = process.argv.slice(2);
for (const [index, seed] of (await seeds[target]()).entries())
  writeFileSync(join(folder, `seed-${index}`), seed);
