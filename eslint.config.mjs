import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** The modules of web/src/state. Each imports only those before it, so they can form no circle. */
const STATE_ORDER = [
  ...['request', 'messages', 'navigation', 'offline', 'jobs', 'sample-faults', 'setup', 'models'],
  ...[
    'outdated',
    'selection',
    'recipe',
    'naming',
    'data',
    'statistics',
    'runs',
    'candidates',
    'derive',
    'differences',
  ],
  ...['speed', 'preparation', 'range-trials', 'continuations', 'widen', 'advice', 'intake'],
];

const banImports = (files, regex, message) => ({
  files: [files],
  rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
});

const pageLayers = [
  banImports('web/src/{lib,ui}/**', '/(state|views)/', 'These know nothing of state or views.'),
  ...['*', ...STATE_ORDER].map((name, at) =>
    banImports(
      `web/src/state/${name}.ts`,
      `^\\./(?!(${STATE_ORDER.slice(0, at).join('|')})$)|/(state|views)/`,
      'State imports no view, and only the modules before it in STATE_ORDER.',
    ),
  ),
];

export default defineConfig(
  globalIgnores(['build', '**/dist']),
  js.configs.recommended,
  typescript.configs.strict,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: { eqeqeq: 'error' },
  },
  pageLayers,
  {
    files: ['tests/**'],
    languageOptions: { globals: { NodeJS: 'readonly' } },
    rules: {
      // The type checker, which finds these in the source, does not read the tests.
      'no-undef': 'error',
      '@typescript-eslint/no-explicit-any': 'off',
      '@typescript-eslint/no-non-null-assertion': 'off',
    },
  },
);
