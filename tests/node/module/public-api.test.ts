import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as bitpress from 'bitpress';
import { expect, test } from 'vitest';
import { projectRoot } from '../../support/command.ts';

const names = Object.keys(bitpress).sort();

test('the public names are pinned: one may be added, never removed or renamed', () => {
  expect(names).toMatchSnapshot();
});

test('docs/api.md lists every one', () => {
  const page = readFileSync(join(projectRoot, 'docs/api.md'), 'utf8');
  expect(names.filter((name) => !new RegExp(`\`${name}\\b`).test(page))).toEqual([]);
});
