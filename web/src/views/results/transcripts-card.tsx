import type { Transcript } from 'bitpress';
import { useEffect, useState } from 'preact/hooks';
import { clipAt, play, type Clip } from '../../lib/clips';
import { textAt } from '../../lib/sample-text';
import { useAsync } from '../../lib/use-async';
import { diffWords, type Piece } from '../../lib/word-diff';
import { messageOf } from '../../lib/wording';
import { tell } from '../../state/messages';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Facts } from '../../ui/facts';

const SHOWN = 5;

function Words({ pieces }: { pieces: Piece[] }) {
  if (pieces.every(({ text }) => text === '')) return <small>Nothing was written.</small>;
  return (
    <div dir="auto">
      {pieces.map(({ text, differs }) => (differs ? <mark>{text}</mark> : text))}
    </div>
  );
}

function Texts({ transcript, files }: { transcript: Transcript; files: readonly File[] }) {
  const { origin, reference, quantized } = transcript;
  const { value: input } = useAsync(() => textAt(origin, files), [transcript]);
  const [original, result] = diffWords(reference, quantized);
  return (
    <Facts
      facts={{
        Input: input && <div dir="auto">{input}</div>,
        Original: <Words pieces={original} />,
        Result: <Words pieces={result} />,
      }}
    />
  );
}

/** One clip plays at a time, and none once the card is gone. */
function usePlayer() {
  const [playing, setPlaying] = useState<{ origin: string; clip: Clip }>();
  useEffect(() => {
    if (!playing) return;
    const stop = new AbortController();
    void play(playing.clip, stop.signal)
      .catch((error) =>
        tell({ tone: 'error', title: `Cannot play ${playing.origin}`, text: messageOf(error) }),
      )
      .then(() => setPlaying((now) => (now === playing ? undefined : now)));
    return () => stop.abort();
  }, [playing]);
  return [playing?.origin, setPlaying] as const;
}

interface Props {
  transcripts: Transcript[];
  files: readonly File[];
}

export function TranscriptsCard({ transcripts, files }: Props) {
  const [playing, setPlaying] = usePlayer();
  return (
    <Card
      title="Where they differ"
      hint={
        transcripts.every(({ reference, quantized }) => reference === quantized)
          ? 'Nowhere: both models wrote the same for the samples of the test, such as these.'
          : 'What both models wrote for the samples of the test, the most different first. Words that differ are marked.'
      }
    >
      <ul class="transcripts">
        {transcripts.slice(0, SHOWN).map((transcript) => {
          const { origin } = transcript;
          const clip = clipAt(origin, files);
          const isPlaying = playing === origin;
          return (
            <li>
              <div class="row">
                {clip && (
                  <Button
                    size="small"
                    icon={isPlaying ? 'stop' : 'play'}
                    label={`${isPlaying ? 'Stop' : 'Play'} ${origin}`}
                    onClick={() => setPlaying(isPlaying ? undefined : { origin, clip })}
                  />
                )}
                <small class="clip" title={origin}>
                  {origin}
                </small>
              </div>
              <Texts transcript={transcript} files={files} />
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
