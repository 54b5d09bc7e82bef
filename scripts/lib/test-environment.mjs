// What tests and benchmarks need besides the product: the judges, browsers and the corpus.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, root, run, runPackage } from './process.mjs';
import {
  compiler,
  corpusModels,
  firefoxFromCondaForge,
  judges,
  languageJudges,
  mediapipe,
  nativeTools,
  openGl,
  vela,
} from './toolchain.mjs';

export const corpusFolder = process.env.BITPRESS_CORPUS ?? join(root, '..', 'shared', 'corpus');

const BROWSERS = {
  chromium: {
    setting: 'BITPRESS_CHROMIUM',
    programs: ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'],
    debianPackage: 'chromium',
  },
  firefox: {
    setting: 'BITPRESS_FIREFOX',
    programs: ['firefox', 'firefox-esr'],
    debianPackage: 'firefox-esr',
  },
};

/** @param {keyof typeof BROWSERS} name */
async function findOrInstallBrowser(name) {
  const { setting, programs, debianPackage } = BROWSERS[name];
  const found = process.env[setting] ?? findProgram(programs);
  if (found) return found;
  if (process.getuid?.() === 0 && findProgram(['apt-get'])) {
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    run('apt-get', ['update', '-qq'], { env });
    run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', debianPackage], { env });
    return findProgram(programs);
  }
  // Playwright's own Firefox is patched, and not the browser that people have.
  if (name === 'firefox') return join(firefoxFromCondaForge(), 'bin', 'firefox');
  console.error(`No ${name} on PATH or in ${setting}; asking Playwright for one.`);
  runPackage('playwright-core', ['install', name]);
  return (await import('playwright-core')).chromium.executablePath();
}

/** @returns {Promise<NodeJS.ProcessEnv>} */
export async function testEnvironment() {
  return {
    ...process.env,
    BITPRESS_PYTHON: join(judges(), 'python'),
    BITPRESS_MEDIAPIPE: mediapipe(),
    BITPRESS_LANGUAGE: languageJudges(),
    BITPRESS_VELA: vela(),
    BITPRESS_OPENGL: process.platform === 'linux' ? openGl() : '',
    BITPRESS_TOOLS: join(nativeTools(), 'bin'),
    BITPRESS_NEWER_NODE: join(compiler().prefix, 'bin', 'node'),
    BITPRESS_CHROMIUM: await findOrInstallBrowser('chromium'),
    BITPRESS_FIREFOX: await findOrInstallBrowser('firefox'),
  };
}

/** @returns {Promise<NodeJS.ProcessEnv>} */
export async function corpusEnvironment() {
  const env = await testEnvironment();
  if (!existsSync(corpusFolder)) return env;
  // NODE_MODULES is where the corpus's scorer looks for the models that come from npm.
  return { ...env, BITPRESS_CORPUS: corpusFolder, NODE_MODULES: corpusModels() };
}
