// What a checkpoint says about a speech model's input.
import { badData } from '../source.js';
import { type Checkpoint, COUNT, NAME, SWITCH } from './checkpoint.js';

/** `MelSettings` of core/run/language/log_mel.h. */
export interface MelSettings {
  sampleRate: number;
  window: number;
  hop: number;
  bands: number;
}

export const sampleRateOf = (checkpoint?: Checkpoint) =>
  checkpoint?.settings('preprocessor')?.get('sampling_rate', COUNT);

/** Whether each waveform gets a mean of 0 and a variance of 1, as for Wav2Vec2. */
export const standardizesSound = (checkpoint?: Checkpoint) =>
  checkpoint?.settings('preprocessor')?.get('do_normalize', SWITCH) === true;

/** What the file leaves out has the default of Whisper's extractor. */
export function melSettings(checkpoint: Checkpoint): MelSettings {
  const settings =
    checkpoint.settings('preprocessor') ??
    checkpoint.refuseWithout('preprocessor', 'says how sound becomes features');
  const extractor = settings.get('feature_extractor_type', NAME);
  if (extractor !== 'WhisperFeatureExtractor') {
    badData(
      `'${settings.name}' names ${extractor ?? 'no feature extractor'}, and Bitpress computes only ` +
        "the features of WhisperFeatureExtractor. Give the model's inputs as arrays",
    );
  }
  return {
    sampleRate: sampleRateOf(checkpoint) ?? 16_000,
    window: settings.get('n_fft', COUNT) ?? 400,
    hop: settings.get('hop_length', COUNT) ?? 160,
    bands: settings.get('feature_size', COUNT) ?? 80,
  };
}
