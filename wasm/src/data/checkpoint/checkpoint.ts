// The settings files of a Hugging Face checkpoint. Each is read when it is first needed.
import { messageOf } from '../../errors.js';
import type { WorkerHost } from '../../worker/reader.js';
import { badData, postedDataFile, readWholeText } from '../source.js';
import { type CheckpointPart, fileNameOf, type PostedCheckpoint } from './post.js';

type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export interface Kind<Value> {
  expected: string;
  accepts(value: unknown): value is Value;
}

export const kindOf = <Value>(
  expected: string,
  test: (value: unknown) => boolean,
): Kind<Value> => ({
  expected,
  accepts: (value): value is Value => test(value),
});

export const isWhole = (value: unknown): value is number =>
  typeof value === 'number' && Number.isInteger(value) && value >= 0 && value < 2 ** 31;

export const COUNT = kindOf<number>(
  'a whole number above 0',
  (value) => isWhole(value) && value > 0,
);
export const SWITCH = kindOf<boolean>('true or false', (value) => typeof value === 'boolean');
export const NAME = kindOf<string>('a string', (value) => typeof value === 'string');

/** One JSON file. */
export class Settings {
  constructor(
    readonly name: string,
    private readonly fields: Fields,
  ) {}

  /** Null counts as absent. */
  get<Value>(key: string, kind: Kind<Value>): Value | undefined {
    const value = this.fields[key] ?? undefined;
    if (value === undefined || kind.accepts(value)) return value;
    const shown = JSON.stringify(value).slice(0, 40);
    return badData(`In '${this.name}', '${key}' must be ${kind.expected}, not ${shown}`);
  }
}

type SettingsPart = Exclude<CheckpointPart, 'tokenizer'>;

export class Checkpoint {
  private readonly opened = new Map<SettingsPart, Settings>();

  constructor(
    private readonly posted: PostedCheckpoint,
    private readonly host: WorkerHost,
  ) {}

  get title() {
    return this.posted.title;
  }

  settings(part: SettingsPart): Settings | undefined {
    const posted = this.posted[part];
    if (!posted || this.opened.has(part)) return this.opened.get(part);
    const text = readWholeText(postedDataFile(posted, [], this.host));
    if (text.startsWith('version https://'))
      badData(`'${posted.name}' is a Git LFS pointer. Fetch the file with 'git lfs pull'.`);
    let fields: unknown;
    try {
      // Python writes these two where JSON has no such numbers.
      fields = JSON.parse(text.replace(/([:,[]\s*)(-?Infinity|NaN)(?=\s*[,\]}])/g, '$1null'));
    } catch (error) {
      badData(`'${posted.name}' is damaged: it is not JSON (${messageOf(error).slice(0, 80)})`);
    }
    if (!isFields(fields)) badData(`'${posted.name}' is damaged: it holds no settings`);
    this.opened.set(part, new Settings(posted.name, fields));
    return this.opened.get(part);
  }

  refuseWithout(part: CheckpointPart, purpose: string): never {
    return badData(`The ${this.title} has no ${fileNameOf(part)}, which ${purpose}`);
  }
}
