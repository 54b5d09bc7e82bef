// WAV files as windows of a waveform: mixed to the input's channels, and resampled to its rate.
import { shapeText } from '../arrays.js';
import { messageOf } from '../errors.js';
import type { PortInfo } from '../types/inspection.js';
import { patternOf } from './shapes.js';
import { badData, type DataFile, readWhole, type Source } from './source.js';

/** A shorter axis holds features, and a longer one cannot be channels. */
const LEAST_WINDOW = 64;
const MOST_CHANNELS = 8;

/** For an input that takes any length. */
const LONGEST_WINDOW_SECONDS = 10;

/** A Lanczos filter, tabulated. */
const FILTER = { lobes: 16, stepsPerLobe: 512 };

const FORMAT = { pcm: 1, float: 3, aLaw: 6, muLaw: 7, extensible: 0xfffe };

type WaveFileClass = typeof import('wavefile').WaveFile;

interface Format {
  audioFormat: number;
  sampleRate: number;
  bitsPerSample: number;
  subformat: number[];
}

/** Each channel's values, from -1 to 1. */
function decode(file: DataFile, WaveFile: WaveFileClass) {
  const bytes = readWhole(file);
  try {
    const wave = new WaveFile(bytes);
    const { audioFormat, subformat, sampleRate } = wave.fmt as Format;
    const format = audioFormat === FORMAT.extensible ? subformat[0] & 0xffff : audioFormat;
    if (format === FORMAT.aLaw) wave.fromALaw();
    else if (format === FORMAT.muLaw) wave.fromMuLaw();
    else if (format !== FORMAT.pcm && format !== FORMAT.float) {
      throw new Error(`it is compressed, with format ${format}; save it as PCM`);
    }
    const bits = 8 * Math.ceil((wave.fmt as Format).bitsPerSample / 8);
    // Typed as one array, but a list of them for several channels.
    const stored = wave.getSamples(false, Float64Array) as Float64Array | Float64Array[];
    const channels = (Array.isArray(stored) ? stored : [stored]).map((values) => {
      // The library reads every extensible file's samples as integers.
      if (format === FORMAT.float && audioFormat === FORMAT.extensible && bits === 32) {
        return new Float32Array(Int32Array.from(values).buffer);
      }
      const [zero, peak] =
        format === FORMAT.float ? [0, 1] : [bits === 8 ? 128 : 0, 2 ** (bits - 1)];
      return new Float32Array(values.map((value) => (value - zero) / peak));
    });
    if (!(sampleRate > 0)) throw new Error('its sample rate is 0');
    return { channels, sampleRate };
  } catch (error) {
    return badData(`'${file.name}' cannot be read as WAV: ${messageOf(error)}`);
  }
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
      `The input '${port.name}' takes ${shapeText(pattern)}, which is not the shape of a waveform`,
    );
  }
  return { time, length: pattern[time], channels, isPlanar: channelAxis < time };
}

export async function audioSource(file: DataFile): Promise<Source> {
  // Node loads the package as CommonJS, and a bundler as a module.
  const library = await import('wavefile');
  const { WaveFile } = library.default ?? library;
  return {
    file,
    key: [],
    kind: 'audio',
    bind(port, { audioRate, warn }) {
      const { time, length, channels, isPlanar } = findAxes(port);
      const { channels: stored, sampleRate } = decode(file, WaveFile);
      const rate =
        audioRate ??
        port.audio?.sampleRate ??
        badData(
          `'${file.name}' has ${sampleRate} samples a second, and the model does not say how many ` +
            'it wants. Give the rate that it was trained on with --audio-rate (audioRate).',
        );
      const step = sampleRate / rate;
      const total = Math.floor(stored[0].length / step);
      if (total === 0)
        warn({ code: 'files-passed-over', message: `'${file.name}' holds no sound.` });
      const window = length > 0 ? length : Math.min(total, LONGEST_WINDOW_SECONDS * rate);
      const peak = port.type === 'int16' && !port.scale ? 2 ** 15 : 1;
      let mixed: Float32Array[] | undefined;
      return {
        // Zeros fill a last window that is half full, and a recording's only one.
        count: total === 0 ? 0 : Math.max(Math.round(total / window), 1),
        origin: (index) => `'${file.name}' from ${((index * window) / rate).toFixed(2)} s`,
        read(index) {
          mixed ??= mixTo(decode(file, WaveFile).channels, channels, file.name);
          const data = new Float32Array(window * channels);
          mixed.forEach((signal, channel) => {
            for (let at = 0, now = index * window; at < window && now < total; at++, now++) {
              const value =
                step === 1 ? signal[now] : valueAt(signal, now * step, Math.min(1 / step, 1));
              const code =
                peak === 1 ? value : Math.min(Math.max(Math.round(value * peak), -peak), peak - 1);
              data[isPlanar ? channel * window + at : at * channels + channel] = code;
            }
          });
          return { type: 'float32', shape: port.shape.with(time, window), data };
        },
        close: () => (mixed = undefined),
      };
    },
  };
}
