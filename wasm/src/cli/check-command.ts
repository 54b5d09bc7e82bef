import type { Command } from 'commander';
import { checkTarget } from '../api/target.js';
import { BitpressError } from '../errors.js';
import { TARGET_PROFILE } from '../options/schema.js';
import type { RuntimeName, SlowOp, TargetCheck } from '../types/target.js';
import { examples } from './arguments.js';
import { addFlags, optionsFrom } from './flags.js';
import { footprintLines } from './footprint-text.js';
import { oneLine, print, printJson } from './terminal.js';

const SUBJECTS_A_FINDING = 5;
const RUNTIMES: Record<RuntimeName, string> = {
  litert: 'LiteRT',
  gpu: 'LiteRT with a GPU',
  micro: 'TFLite Micro',
  'ethos-u55': 'an Ethos-U55',
  'ethos-u65': 'an Ethos-U65',
  'ethos-u85': 'an Ethos-U85',
};

/** One paragraph for each distinct text, with the first few places where it applies. */
function paragraphs(findings: { text: string; subject: string }[]): string[] {
  const subjects = new Map<string, string[]>();
  for (const { text, subject } of findings) {
    if (!subjects.has(text)) subjects.set(text, []);
    subjects.get(text)?.push(subject);
  }
  return [...subjects].map(([text, all]) => {
    const more = all.length - SUBJECTS_A_FINDING;
    const shown =
      more > 0 ? [...all.slice(0, SUBJECTS_A_FINDING), `${more} more; see --json`] : all;
    return [text, ...shown.map((subject) => `  In ${subject}`)].join('\n');
  });
}

function slowSubject({ subgraph, op, opName, shortName }: SlowOp) {
  return `op ${op} (${opName} '${shortName}')${subgraph > 0 ? ` of subgraph ${subgraph}` : ''}`;
}

function checkText(
  { target, problems, slowOps, footprint }: TargetCheck,
  fullNames = false,
): string {
  const runtime = target.runtime ?? 'litert';
  const named = (subject: string, name?: string) =>
    fullNames && name && !subject.includes(name)
      ? `${oneLine(subject)}\n     ${oneLine(name)}`
      : oneLine(subject);
  const stops = problems.map(({ reason, remedy, subject, name }) => ({
    text: `${oneLine(reason)}\n  Remedy: ${oneLine(remedy)}`,
    subject: named(subject, name),
  }));
  const stopped = new Set(problems.map(({ subgraph, op }) => `${subgraph}:${op}`));
  const slow = slowOps
    .filter(({ subgraph, op }) => !stopped.has(`${subgraph}:${op}`))
    .map((op) => ({
      text: oneLine(op.reason),
      subject: named(slowSubject(op), op.name),
    }));
  const count = slow.length === 1 ? '1 op runs' : `${slow.length} ops run`;
  const delegate = runtime === 'gpu' ? 'the GPU' : runtime === 'litert' ? 'XNNPACK' : 'the NPU';
  return [
    ...(stops.length > 0
      ? paragraphs(stops)
      : [`Nothing stops this model from running on ${RUNTIMES[runtime]}.`]),
    ...(slow.length > 0 ? [`${count} on slower kernels, not on ${delegate}:`] : []),
    ...paragraphs(slow),
    ...footprintLines({ footprint }),
  ].join('\n\n');
}

async function run(model: string, flags: { json?: boolean; fullNames?: boolean }) {
  const check = await checkTarget(model, optionsFrom(flags, TARGET_PROFILE));
  if (flags.json) printJson(check);
  else print(checkText(check, flags.fullNames));
  if (!check.runs) throw new BitpressError('unsupported', 'The target cannot run this model');
}

export function addCheckCommand(program: Command) {
  const check = program
    .command('check')
    .summary('list what a target cannot run in a model, or runs slowly')
    .description('Lists what a target runs slowly, and what it cannot run: then it exits with 1.')
    .argument('<model>', 'any .tflite model')
    .option('--json', 'print the same as JSON')
    .option('--full-names', 'print tensor names whole too');
  addFlags(check, TARGET_PROFILE)
    .addHelpText(
      'after',
      examples(
        'check model.tflite --target gpu',
        'check model.tflite --target micro --integer-only',
        'check int8.tflite --target ethos-u55 --max-arena-bytes 400000',
      ),
    )
    .action(run);
}
