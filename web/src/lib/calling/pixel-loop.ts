// The parts of preparing a picture that Kotlin and JavaScript spell alike.
import type { ImageSettings } from 'bitpress';
import { channelsOf } from './call';

/** Where a channel of a pixel goes among the input's values. */
export function placeOf(image: ImageSettings): string {
  const { width, height } = image.size;
  return image.layout === 'channels-last'
    ? `pixel * ${channelsOf(image)} + channel`
    : `channel * ${width * height} + pixel`;
}

/** The level of each channel, from `red`, `green` and `blue`. `suffix` marks a float literal. */
export const levelsOf = ({ color }: ImageSettings, suffix = '') =>
  ({
    rgb: 'red, green, blue',
    bgr: 'blue, green, red',
    gray: `0.299${suffix} * red + 0.587${suffix} * green + 0.114${suffix} * blue`,
  })[color];
