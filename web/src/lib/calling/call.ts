// All that code needs to know to call a model. The writers for each language read only this.
import type { ImageSettings, PortInfo } from 'bitpress';
import { representableRange } from '../codes';
import { formatNumber } from '../format';

export interface Input extends PortInfo {
  /** How the user's pictures became this input. */
  image?: ImageSettings;
  /** How it is prepared, in words. */
  preparation: string;
}

export interface Call {
  fileName: string;
  inputs: Input[];
  outputs: PortInfo[];
}

export interface Language {
  name: string;
  /** The types that the runtime's API takes in this language. */
  types: string[];
  write: (call: Call) => string;
}

/** A line break in a name would end the comment, and make code of the rest. */
export const inComment = (text: string) => text.replace(/[\p{C}\p{Zl}\p{Zp}\\]/gu, '?');

/** Reads back as the same float32. */
export const literal = (value: number) => formatNumber(value, 9);

export const plus = (value: number) =>
  value === 0 ? '' : value < 0 ? ` - ${-value}` : ` + ${value}`;

export const codeRange = ({ type }: PortInfo) => representableRange(type, 1, 0);

/** Real values must be rounded for it. Token ids and the like are whole numbers already. */
export const isRounded = ({ type, scale, image }: Input) =>
  scale !== undefined || (image !== undefined && /int/.test(type));

export const channelsOf = ({ color }: ImageSettings) => (color === 'gray' ? 1 : 3);

/** One value for each channel. */
export const perChannel = (image: ImageSettings, values: number[]) =>
  Array.from({ length: channelsOf(image) }, (_, at) => literal(values[at % values.length]));

/** Red, green and blue. */
export const padColorOf = ({ padColor = [0] }: ImageSettings) =>
  [0, 1, 2].map((at) => Math.round(padColor[at % padColor.length])).join(', ');

/** The input's shape, with the size of the pictures where the model leaves that open. */
export function shapeOf({ shape, image }: Input): number[] {
  if (!image) return shape;
  const heightAxis = shape.length - (image.layout === 'channels-last' ? 3 : 2);
  return shape.toSpliced(heightAxis, 2, image.size.height, image.size.width);
}

export const describePort = ({ name, type, shape }: PortInfo) =>
  inComment(`${name}: ${type} [${shape.join(', ')}]`);

export const describeInput = (input: Input) =>
  [describePort({ ...input, shape: shapeOf(input) }), ...input.preparation.split(/(?<=\.) /)].map(
    inComment,
  );

/** Leaves out the parts that do not apply. */
export const lines = (...parts: (string | false | undefined | (string | false | undefined)[])[]) =>
  parts
    .flat()
    .filter((line) => typeof line === 'string')
    .join('\n');
