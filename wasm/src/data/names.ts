// Matches the names in data, such as keys, folders and file names, to the model's own.
import type { ModelInterface, PortInfo, SignatureInfo } from '../types/inspection.js';
import type { Source } from './source.js';

/** A model without signatures has one way in all the same, with an empty key. */
export const signaturesOf = ({ signatures, inputs, outputs }: ModelInterface): SignatureInfo[] =>
  signatures.length > 0 ? signatures : [{ key: '', subgraph: 0, inputs, outputs }];

export const encoderOf = ({ signatures, encoderDecoder }: ModelInterface) =>
  signatures.find(({ subgraph }) => subgraph === encoderDecoder?.encoder);

export const isLabelName = (name: string) =>
  /^(labels?|class|classes|targets?|y)$|^(y|labels?)_[a-z]+$|^[a-z]+_labels?$/i.test(name);

/** File systems and spreadsheets change a name's case and its Unicode form. */
export const foldedName = (name: string) => name.normalize().toLowerCase();

export const withoutExtension = (name: string) => name.replace(/\.[a-z]\w{1,4}$/i, '');

/** All that may name the source's input or signature, the most particular last. */
export const namesOf = ({ file, key }: Source) => [
  ...file.path.map(withoutExtension),
  ...key,
  ...file.scope,
];

/** A file name cannot hold the ':' and '/' of a tensor's. */
const fileSafe = (name: string) => name.replace(/[^\p{L}\p{N}]/gu, '_');

const withoutNumber = (name: string) => name.replace(/[_.\- []?\d+\]?$|^\d+[_.-]/, '');

/** The input that `name` stands for, also as "name_007" or "name[7]". */
export function inputNamed(inputs: PortInfo[], name: string): PortInfo | undefined {
  const spellings = ({ name: alias, tensorName }: PortInfo) => [alias, tensorName];
  const find = (wanted: string) =>
    inputs.find((port) => port.name === wanted) ??
    inputs.find((port) => spellings(port).some((own) => own && fileSafe(own) === fileSafe(wanted)));
  return name === '' ? undefined : (find(name) ?? find(withoutNumber(name)));
}

/** The input that a source names. np.savez calls unnamed arrays arr_0, arr_1 and so on. */
export function inputOf(source: Source, inputs: PortInfo[]): PortInfo | undefined {
  const position = /^arr_(\d+)$/.exec(source.key.at(-1) ?? '')?.[1];
  const given = source.file.scope.map((name) => inputNamed(inputs, name)).find(Boolean);
  if (given) return given;
  if (position && inputs.length > 1) return inputs[Number(position)];
  const key = source.key.map((_, from) => source.key.slice(from).join('/'));
  for (const name of [...key, ...namesOf(source).toReversed()]) {
    const port = inputNamed(inputs, name);
    if (port) return port;
  }
  return undefined;
}
