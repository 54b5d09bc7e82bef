// Installs what scripts/toolchain.json pins into a cache outside the checkout.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { findProgram, root, run, TaskError } from './process.mjs';

/** @type {typeof import('../toolchain.json')} */
const pins = JSON.parse(readFileSync(join(root, 'scripts', 'toolchain.json'), 'utf8'));

export const cache =
  process.env.BITPRESS_CACHE ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'bitpress');

/** @param {string | Buffer} content */
export function digest(content) {
  return createHash('sha256').update(content).digest('hex').slice(0, 12);
}

/**
 * The folder is named after its pins and marked only when whole, so neither a changed pin nor an
 * interrupted install leaves a stale one in use.
 * @param {keyof typeof pins} name
 * @param {(folder: string, packages: string[]) => void} install
 */
function installOnce(name, install) {
  const folder = join(cache, `${name}-${digest(pins[name].join())}`);
  const marker = join(folder, '.installed');
  if (!existsSync(marker)) {
    console.error(`Installing ${name} into ${folder}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(cache, { recursive: true });
    install(folder, pins[name]);
    writeFileSync(marker, '');
  }
  return folder;
}

/**
 * @param {string} folder
 * @param {string[]} packages
 */
function installFromCondaForge(folder, packages) {
  const manager = findProgram(['micromamba', 'mamba', 'conda']);
  if (!manager) {
    throw new TaskError(
      'Building needs micromamba, mamba or conda on PATH: see https://mamba.readthedocs.io to install one.',
    );
  }
  const channel = ['--override-channels', '-c', 'conda-forge'];
  run(manager, ['create', '-y', '-q', '-p', folder, ...channel, ...packages]);
}

export function installNodeModules() {
  const marker = join(root, 'node_modules', '.installed');
  const wanted = digest(readFileSync(join(root, 'package-lock.json')));
  if (existsSync(marker) && readFileSync(marker, 'utf8') === wanted) return;
  // Without --ignore-scripts, npm would call our own `prepare` and so come back here.
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--include=optional', '--no-dry-run']);
  writeFileSync(marker, wanted);
}

/** @returns {{ prefix: string, env: NodeJS.ProcessEnv }} the C++ tools and their environment */
export function compiler() {
  const prefix = installOnce('compiler', installFromCondaForge);
  // The emscripten package pins a binaryen that is too old for its own -O3 link.
  const binaryen = installOnce('binaryen', installFromCondaForge);
  const env = {
    ...process.env,
    PATH: [join(prefix, 'bin'), process.env.PATH].join(delimiter),
    EM_BINARYEN_ROOT: binaryen,
    CCACHE_DIR: join(cache, 'ccache'),
    CCACHE_BASEDIR: root,
    CCACHE_COMPILERTYPE: 'clang',
    CCACHE_DEPEND: '1',
    CCACHE_NOHASHDIR: '1',
  };
  return { prefix, env };
}

/**
 * Newer than Emscripten's own Clang, because this clang-tidy leaves system headers alone and so
 * takes a third of the time.
 * @returns {string} the prefix of the compiler for the native tests, its linters and Catch2
 */
export const nativeTools = () => installOnce('native', installFromCondaForge);

/** @returns {string} the `bin` folder of a Python with the official runtimes and the peer */
export function judges() {
  const folder = installOnce('judges', (target, packages) => {
    run(join(compiler().prefix, 'bin', 'python'), ['-m', 'venv', target]);
    run(join(target, 'bin', 'python'), [
      '-m',
      'pip',
      'install',
      '--quiet',
      '--no-compile',
      ...packages,
    ]);
  });
  return join(folder, 'bin');
}

/**
 * Without their dependencies: the judges have NumPy, and the rest serve for drawing or downloads.
 * @param {'mediapipe' | 'language' | 'vela'} name
 * @returns {string} a folder for the judges' `sys.path`
 */
const besideJudges = (name) =>
  installOnce(name, (target, packages) => {
    const flags = ['--quiet', '--no-compile', '--no-deps', '--target', target];
    run(join(judges(), 'python'), ['-m', 'pip', 'install', ...flags, ...packages]);
  });

export const mediapipe = () => besideJudges('mediapipe');

/** LiteRT-LM and the tokenizers' own libraries. */
export const languageJudges = () => besideJudges('language');

/** Arm's compiler for the Ethos-U. */
export const vela = () => besideJudges('vela');

/**
 * @param {string} pin such as "tflite-runtime==2.7.0"
 * @returns {{ python: string, wheel: string }} an old Python, and a folder for its `sys.path`
 */
export function oldRuntime(pin) {
  const prefix = installOnce('oldPython', installFromCondaForge);
  const [python, wheel] = [join(prefix, 'bin', 'python'), join(prefix, pin)];
  const flags = ['--quiet', '--no-compile', '--no-deps', '--target', wheel];
  if (!existsSync(wheel)) run(python, ['-m', 'pip', 'install', ...flags, pin]);
  return { python, wheel };
}

/** @returns {string} the folder of the libraries that MediaPipe links to on Linux, even for the CPU */
export const openGl = () => join(installOnce('openGl', installFromCondaForge), 'lib');

/** @returns {string} a `node_modules` folder with the MediaPipe models of the corpus */
export function corpusModels() {
  const folder = installOnce('corpusModels', (target, packages) => {
    mkdirSync(target);
    run('npm', ['install', '--ignore-scripts', '--no-save', '--prefix', target, ...packages]);
  });
  return join(folder, 'node_modules');
}

/** @returns {string} its prefix */
export const firefoxFromCondaForge = () => installOnce('firefox', installFromCondaForge);
