// The chat template in a container's LlmMetadata.
import { PbfReader } from 'pbf';
import { readPart, type TokenizerPlaces } from './tokenizer.js';

const METADATA = { promptTemplates: 3, jinjaTemplate: 7 };
const TEMPLATES = { user: 1 };
const AFFIXES = { prefix: 1 };
const MARKER = '\u{F0000}';

function readField<Value>(pbf: PbfReader, wanted: number, read: () => Value, end?: number) {
  const found: Value[] = [];
  pbf.readFields((field) => void (field === wanted && found.push(read())), null, end);
  return found.at(-1);
}

async function openingOf(template: string): Promise<string> {
  const { Template } = await import('@huggingface/jinja');
  try {
    const messages = [{ role: 'user', content: MARKER }];
    const text = new Template(template).render({ messages, bos_token: '', eos_token: '' });
    return text.slice(0, Math.max(text.indexOf(MARKER), 0));
  } catch {
    // A template that needs more than a message is of no use here, and plain text serves as well.
    return '';
  }
}

/** All that comes before the words of a user's first message. Empty without a template. */
export async function chatOpening(places: TokenizerPlaces): Promise<string> {
  const section = places.sections().find(({ dataType }) => dataType === 'LlmMetadataProto');
  if (!section) return '';
  const metadata = readPart(places.model, section);
  const forJinja = new PbfReader(metadata);
  const template = readField(forJinja, METADATA.jinjaTemplate, () => forJinja.readString());
  if (template) return openingOf(template);
  const pbf = new PbfReader(metadata);
  const within =
    <Value>(field: number, read: () => Value) =>
    () =>
      readField(pbf, field, read, pbf.readVarint() + pbf.pos);
  const prefix = within(AFFIXES.prefix, () => pbf.readString());
  return readField(pbf, METADATA.promptTemplates, within(TEMPLATES.user, prefix)) ?? '';
}
