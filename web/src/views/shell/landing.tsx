import { sourceOf } from '../../state/data';
import { openExample, openFiles, waiting } from '../../state/intake';
import { worksOffline } from '../../state/offline';
import { Button } from '../../ui/button';
import { FileButton } from '../../ui/file-button';
import { Icon, type IconName } from '../../ui/icon';
import { Notice } from '../../ui/notice';
import { Brand } from './brand';
import { ThemeButton } from './theme-button';
import { Wave } from './wave';

const promises = (): [IconName, string, string][] => [
  [
    'lock',
    'Stays on your device',
    `Nothing is uploaded. ${worksOffline.value ? 'It now works offline too.' : 'There is no server to trust.'}`,
  ],
  ['check', 'Shown to work', 'The result is run against the original, layer by layer.'],
  ['graph', 'A viewer as well', 'Browse the graph, weights and scales of any model.'],
];

export function Landing() {
  const early = Object.values(waiting.value).flat();
  return (
    <div class="landing">
      <header>
        <Brand />
        <div class="top-actions">
          <ThemeButton />
        </div>
      </header>
      <main>
        <hgroup>
          <h2>Make your .tflite model smaller</h2>
          <p>
            Quantize a model for LiteRT, the new name of TensorFlow Lite, in your browser. See
            exactly what it costs in accuracy.
          </p>
        </hgroup>
        <section class="drop-zone" aria-label="Drop zone">
          <Wave />
          <h3>Drop a model and some sample inputs</h3>
          <p class="hint">
            Images, .npy, .npz, CSV, text, a ZIP or a whole folder. Recipes and statistics too.
          </p>
          <div class="row">
            <FileButton kind="primary" size="large" icon="upload" onFiles={openFiles}>
              Choose files
            </FileButton>
            <Button size="large" icon="play" onClick={openExample}>
              Try an example
            </Button>
          </div>
          {early.length > 0 && (
            <Notice tone="info">Got {sourceOf(early).name}. Now add the .tflite model.</Notice>
          )}
        </section>
        <ul class="promises">
          {promises().map(([icon, title, text]) => (
            <li>
              <Icon name={icon} />
              <strong>{title}</strong>
              <span class="hint">{text}</span>
            </li>
          ))}
        </ul>
      </main>
    </div>
  );
}
