// WAV files as windows of a waveform: mixed to the input's channels, and resampled to its rate.
// An input of features gets those of each window.
import { elementCount, shapeText } from '../arrays.js';
import { badArgument } from '../options/option.js';
import type { PortInfo } from '../types/inspection.js';
import { melSettings, sampleRateOf, standardizesSound } from './checkpoint/sound.js';
import { checkLimit, LIMITS } from './limits.js';
import { patternOf } from './shapes.js';
import {
  badData,
  type BindContext,
  type DataFile,
  isBadData,
  type Series,
  type Source,
} from './source.js';
import { Wav } from './wav.js';

/** A shorter axis holds features, and a longer one cannot be channels. */
const LEAST_WINDOW = 64;
const MOST_CHANNELS = 8;

/** For an input that takes any length. */
const LONGEST_WINDOW_SECONDS = 10;

/** A Lanczos filter, tabulated. */
const FILTER = { lobes: 16, stepsPerLobe: 512 };

/** A rate this low, for a recording of audible sound, was meant in kilohertz. */
const KILOHERTZ = { highest: 192, leastRecordedRate: 8000 };
const HERTZ_OF_ROUNDED: Record<number, number | undefined> = { 11: 11_025, 22: 22_050, 44: 44_100 };

const RATE_NAME = /sampl(e|ing)_?(rate|freq)|(^|_)(sr|rate)(:\d+)?$/i;

export const CHECKPOINT_ADVICE =
  "Give the folder of the model's Hugging Face checkpoint with --checkpoint (checkpoint), which says how it takes sound";

/** Two axes that are both too long to be channels. */
const takesFeatures = ({ shape }: PortInfo) =>
  shape.length === 3 && shape[0] === 1 && Math.min(shape[1], shape[2]) > MOST_CHANNELS;

/** Gives the sound a mean of 0 and a variance of 1. */
function standardize(sound: Float32Array) {
  const mean = sound.reduce((sum, value) => sum + value, 0) / sound.length;
  const variance = sound.reduce((sum, value) => sum + (value - mean) ** 2, 0) / sound.length;
  sound.forEach((value, at) => (sound[at] = (value - mean) / Math.sqrt(variance + 1e-7)));
}

function mixTo(channels: Float32Array[], count: number, name: string): Float32Array[] {
  if (channels.length === count) return channels;
  if (count > 1 && channels.length > 1) {
    badData(`'${name}' has ${channels.length} channels, but the input takes ${count}`);
  }
  const mono = channels[0].map(
    (_, at) => channels.reduce((sum, own) => sum + own[at], 0) / channels.length,
  );
  return Array(count).fill(mono);
}

const sinc = (x: number) => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));
let filter: Float32Array | undefined;

/** The signal at `time`, in samples, without what lies above `cutoff` times its highest frequency. */
function valueAt(signal: Float32Array, time: number, cutoff: number): number {
  const { lobes, stepsPerLobe } = FILTER;
  filter ??= Float32Array.from(
    { length: lobes * stepsPerLobe + 1 },
    (_, step) => sinc(step / stepsPerLobe) * sinc(step / stepsPerLobe / lobes),
  );
  const reach = lobes / cutoff;
  const last = Math.min(Math.floor(time + reach), signal.length - 1);
  let sum = 0;
  for (let at = Math.max(Math.ceil(time - reach), 0); at <= last; at++) {
    sum += signal[at] * filter[Math.round(Math.abs(at - time) * cutoff * stepsPerLobe)];
  }
  return sum * cutoff;
}

function findAxes(port: PortInfo) {
  const pattern = patternOf(port);
  const time = pattern.findLastIndex((extent) => extent < 0 || extent >= LEAST_WINDOW);
  const others = [...port.shape.keys()].filter((axis) => axis !== time && port.shape[axis] > 1);
  const [channelAxis = time] = others;
  const channels = others.length > 0 ? port.shape[channelAxis] : 1;
  const isBatch = channelAxis === 0 && time > 0;
  if (time < 0 || others.length > 1 || channels > MOST_CHANNELS || isBatch) {
    badData(
      `The input '${port.name}' takes ${shapeText(pattern)}, which is not the shape of a waveform` +
        (takesFeatures(port) ? `. ${CHECKPOINT_ADVICE}` : ''),
    );
  }
  return { time, length: pattern[time], channels, isPlanar: channelAxis < time };
}

function chooseRate(name: string, recorded: number, port: PortInfo, context: BindContext): number {
  const { audioRate, takesRate, warn } = context;
  if (audioRate && audioRate <= KILOHERTZ.highest && recorded >= KILOHERTZ.leastRecordedRate) {
    badArgument(
      `The audio rate is in hertz, and ${audioRate} Hz would leave nothing of '${name}', which has ` +
        `${recorded}. For ${audioRate} kHz, give --audio-rate ` +
        `${HERTZ_OF_ROUNDED[audioRate] ?? audioRate * 1000} (audioRate).`,
    );
  }
  const known = audioRate ?? sampleRateOf(context.checkpoint) ?? port.audio?.sampleRate;
  if (known) return known;
  const advice = 'Give the rate that it was trained on with --audio-rate (audioRate)';
  if (!takesRate) {
    badData(
      `'${name}' has ${recorded} samples a second, and the model does not say how many it wants. ` +
        `${advice}.`,
    );
  }
  warn({
    code: 'audio-rate-assumed',
    message: `The model gets recordings at their own rate of ${recorded} Hz. ${advice}, if that is another.`,
  });
  return recorded;
}

function windowsOf(wav: Wav, name: string, port: PortInfo, context: BindContext): Series {
  const { time, length, channels, isPlanar } = findAxes(port);
  const { frames, sampleRate } = wav.header;
  const rate = chooseRate(name, sampleRate, port, context);
  const step = sampleRate / rate;
  const cutoff = Math.min(1 / step, 1);
  const reach = step === 1 ? 0 : FILTER.lobes / cutoff;
  const total = Math.floor(frames / step);
  if (total === 0)
    context.warn({ code: 'files-passed-over', message: `'${name}' holds no sound.` });
  const window = length > 0 ? length : Math.min(total, LONGEST_WINDOW_SECONDS * rate);
  const peak = port.type === 'int16' && !port.scale ? 2 ** 15 : 1;
  const isStandardized = channels === 1 && peak === 1 && standardizesSound(context.checkpoint);
  return {
    // Zeros fill a last window that is half full, and a recording's only one.
    count: total === 0 ? 0 : Math.max(Math.round(total / window), 1),
    sampleRate: rate,
    origin: (index) => `'${name}' from ${((index * window) / rate).toFixed(2)} s`,
    read(index) {
      const [start, end] = [index * window, Math.min((index + 1) * window, total)];
      const first = Math.max(Math.floor(start * step - reach), 0);
      const stored = wav.read(first, Math.min(Math.ceil(end * step + reach), frames));
      const data = new Float32Array(window * channels);
      mixTo(stored, channels, name).forEach((signal, channel) => {
        for (let at = 0, now = start; now < end; at++, now++) {
          const value = step === 1 ? signal[at] : valueAt(signal, now * step - first, cutoff);
          const code =
            peak === 1 ? value : Math.min(Math.max(Math.round(value * peak), -peak), peak - 1);
          data[isPlanar ? channel * window + at : at * channels + channel] = code;
        }
      });
      if (isStandardized) standardize(data.subarray(0, end - start));
      return { type: 'float32', shape: port.shape.with(time, window), data };
    },
    close: () => wav.close(),
  };
}

function featuresOf(wav: Wav, name: string, port: PortInfo, context: BindContext): Series {
  const { checkpoint } = context;
  if (!checkpoint || !takesFeatures(port)) return windowsOf(wav, name, port, context);
  const settings = melSettings(checkpoint);
  const [, bands, frames] = port.shape;
  if (bands !== settings.bands) {
    badData(
      `The ${checkpoint.title} is not this model's: it has ${settings.bands} mel bands, but the ` +
        `input '${port.name}' takes ${shapeText(port.shape)}`,
    );
  }
  const length = frames * settings.hop;
  checkLimit(`A window of '${name}' has`, 4 * length, 'bytes', LIMITS.wholeFileBytes);
  const waveform: PortInfo = {
    ...port,
    type: 'float32',
    shape: [length],
    shapeSignature: undefined,
  };
  const sampleRate = context.audioRate ?? settings.sampleRate;
  const windows = windowsOf(wav, name, waveform, { ...context, audioRate: sampleRate });
  return {
    ...windows,
    read: async (index) => ({
      ...context.logMel(await windows.read(index), { ...settings, sampleRate }),
      shape: port.shape,
    }),
  };
}

export function audioSource(file: DataFile): Source {
  return {
    file,
    key: [],
    kind: 'audio',
    bind(port, context) {
      let wav;
      try {
        wav = new Wav(file);
      } catch (error) {
        if (!isBadData(error) || !context.skipInvalid) throw error;
        context.warn({ code: 'files-passed-over', message: `Skipped: ${error.message}.` });
        return { count: 0, origin: () => `'${file.name}'`, read: () => badData(error.message) };
      }
      return featuresOf(wav, file.name, port, context);
    },
  };
}

/** The input that takes the sample rate. TensorFlow's DecodeWav gives it as its second output. */
export const rateInput = (inputs: PortInfo[]) =>
  inputs.find(
    ({ name, tensorName, shape }) =>
      elementCount(shape) === 1 &&
      (RATE_NAME.test(name) ||
        RATE_NAME.test(tensorName) ||
        (/decoded?_/i.test(tensorName) &&
          inputs.some((other) => tensorName === `${other.tensorName}:1`))),
  );

/** A recording as two sources: its windows for the input `waveform`, and their sample rate. */
export function withRate(source: Source, waveform: PortInfo): { windows: Source; rate: Source } {
  const bind = (context: BindContext) => source.bind(waveform, { ...context, takesRate: true });
  const bindRate: Source['bind'] = ({ shape }, context) => {
    const { count, origin, sampleRate = 0 } = bind(context);
    const read = () => ({ type: 'int32' as const, shape, data: Int32Array.of(sampleRate) });
    return { count, origin, read };
  };
  return {
    windows: { ...source, bind: (_, context) => bind(context) },
    rate: { ...source, bind: bindRate },
  };
}
