import { describe, expect, test } from 'vitest';
import { diffWords } from '../../web/src/lib/word-diff.js';
import { recordings, WHISPER_FILES, whisperLike } from '../support/encoder-decoders.js';
import { shownCommand } from './command.js';
import { folderOf } from './files.js';
import { expectSound } from './soundness.js';
import { textOf, visit } from './visit.js';

const CLIPS = 20;

async function speechFiles() {
  const texts = Object.entries({ ...WHISPER_FILES, 'config.json': '{}', 'model.safetensors': '' });
  const clips = await recordings(CLIPS);
  return Object.fromEntries([
    ['whisper.tflite', await whisperLike()],
    ...texts.map(([name, text]) => [`tiny whisper/${name}`, Buffer.from(text)]),
    ...clips.map(({ name, contents }) => [`clips/${name}`, contents]),
  ]);
}

/** Runs in the page, and notes how long each sound is that starts. */
function noteSounds() {
  const { start } = AudioBufferSourceNode.prototype;
  const sounds: number[] = ((window as any).sounds = []);
  AudioBufferSourceNode.prototype.start = function (...args) {
    sounds.push(this.buffer!.duration);
    start.apply(this, args);
  };
}

describe('speech', () => {
  test('recordings need a checkpoint, and then give transcripts that can be heard', async () => {
    const files = await speechFiles();
    const path = folderOf(files);
    const user = await visit();
    await user.drop(path('whisper.tflite'), path('clips'));
    await textOf(user.setup).toMatch(/Not usable[^]*with “Choose the checkpoint”/);
    for (const folder of ['clips', 'tiny whisper']) {
      const chooser = user.page.waitForEvent('filechooser');
      await user.button('Choose the checkpoint').click();
      await (await chooser).setFiles(path(folder));
      if (folder !== 'clips') continue;
      await textOf(user.card('Messages')).toContain('is no Hugging Face checkpoint');
    }
    await user.button('Remove tiny whisper').waitFor();
    await user.page.getByText(`${CLIPS} samples`).waitFor();
    await user.allowDegradedAhead();
    await user.quantize(/^Less exact/);

    const [worst] = (await user.downloadJson('Report')).verdict.transcripts;
    const first = user.card('Where they differ').getByRole('listitem').first();
    const shown = await first.getByRole('definition').allTextContents();
    expect(shown).toEqual([worst.reference, worst.quantized]);
    const differing = diffWords(worst.reference, worst.quantized)
      .flat()
      .filter(({ differs }) => differs);
    expect(differing).not.toEqual([]);
    expect(await first.locator('mark').allTextContents()).toEqual(
      differing.map(({ text }) => text),
    );

    await expectSound(user, 'transcripts');

    await user.page.evaluate(noteSounds);
    await user.button(`Play ${worst.origin}`).click();
    const wav = files[worst.origin.split("'")[1]];
    // The recordings are float32 at 16 kHz, after a short header.
    const seconds = expect.closeTo(wav.length / 4 / 16_000, 2);
    await expect.poll(() => user.page.evaluate('sounds')).toEqual([seconds]);

    const [made, name] = [await user.download(), await user.downloadName()];
    await user.tab('Recipe');
    expect((await shownCommand(user, files))(name).equals(made)).toBe(true);
    await textOf(user.page.getByRole('main')).toContain("--checkpoint 'tiny whisper'");
  });

  test.each([
    ['The cat, it sat.', 'the cat it sat', 'The cat, it sat.', 'the cat it sat'],
    ["He's <b> here now", 'Oh he is <b> here', "[He's] <b> here [now]", '[Oh] [he] [is] <b> here'],
    ['我爱北京', '我在北京', '我[爱]北京', '我[在]北京'],
    ['Yes', '', '[Yes]', ''],
  ])('the words that differ are marked in %j and %j', (first, second, ...expected) => {
    const marked = diffWords(first, second).map((pieces) =>
      pieces.map(({ text, differs }) => (differs ? `[${text}]` : text)).join(''),
    );
    expect(marked).toEqual(expected);
  });
});
