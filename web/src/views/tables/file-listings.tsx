import { FORM_NAMES } from '../../lib/describe';
import { formatBytes, formatNumber, formatShape } from '../../lib/format';
import { TypeBadge } from '../../ui/type-badge';
import type { Subject } from '../inspector/explorer';
import { indexColumn, longColumn, nameColumn, shortNameColumn, sizeColumn } from './graph-listings';
import { listing } from './listing';

export const bufferListing = ({ model: { inspection } }: Subject) =>
  listing({
    rows: inspection.buffers,
    itemOf: ({ tensors: [first], bytes }) =>
      first && bytes > 0
        ? { kind: 'tensor', index: first.tensor, subgraph: first.subgraph }
        : undefined,
    columns: [
      indexColumn,
      sizeColumn,
      { title: 'Tensors', value: ({ tensors }) => tensors.length, width: 84, numeric: true },
      shortNameColumn<(typeof inspection.buffers)[number]>(({ index, bytes, tensors: [first] }) => {
        if (first && bytes > 0) return inspection.subgraphs[first.subgraph].tensors[first.tensor];
        const name = inspection.metadata.find(({ buffer }) => buffer === index)?.name ?? '';
        return { name, shortName: name };
      }, 'Holds'),
    ],
  });

export const opCodeListing = ({ model }: Subject) =>
  listing({
    rows: model.inspection.operatorCodes,
    columns: [
      indexColumn,
      { title: 'Op', value: ({ op }) => op },
      { title: 'Kind', value: ({ custom }) => (custom ? 'custom' : 'builtin'), width: 92 },
      { title: 'Version', value: ({ version }) => version, width: 80, numeric: true },
      { title: 'Uses', value: ({ uses }) => uses, width: 80, numeric: true },
    ],
  });

export function signatureListing({ model: { inspection } }: Subject) {
  const main = { ...inspection, key: '(none)', subgraph: 0 };
  const signatures = inspection.signatures.length > 0 ? inspection.signatures : [main];
  return listing({
    rows: signatures.flatMap(({ key, subgraph, inputs, outputs }) => [
      ...inputs.map((port) => ({ ...port, key, subgraph, side: 'input' })),
      ...outputs.map((port) => ({ ...port, key, subgraph, side: 'output' })),
    ]),
    itemOf: ({ tensor, subgraph }) => ({ kind: 'tensor', index: tensor, subgraph }),
    columns: [
      { title: 'Signature', value: ({ key }) => key, width: 140 },
      { title: 'Side', value: ({ side }) => side, width: 72 },
      nameColumn,
      shortNameColumn<{ subgraph: number; tensor: number }>(
        ({ subgraph, tensor }) => inspection.subgraphs[subgraph].tensors[tensor],
        'Tensor',
      ),
      {
        title: 'Type',
        value: ({ type }) => type,
        cell: ({ type }) => <TypeBadge type={type} />,
        width: 92,
      },
      { title: 'Shape', value: (row) => formatShape(row.shapeSignature ?? row.shape), width: 128 },
      {
        title: 'Scale',
        value: ({ scale }) => scale && formatNumber(scale),
        width: 92,
        numeric: true,
      },
      { title: 'Zero point', value: ({ zeroPoint }) => zeroPoint, width: 92, numeric: true },
    ],
  });
}

export function metadataListing({ model: { inspection } }: Subject) {
  const { description, minRuntimeVersion, about, metadata, files, container } = inspection;
  const facts = Object.entries({ description, 'oldest runtime': minRuntimeVersion });
  const rows: { kind: string; name: string; text?: string; bytes?: number }[] = [
    ...facts.flatMap(([name, text]) => (text ? { kind: 'model', name, text } : [])),
    ...Object.entries(about ?? {}).map(([name, text]) => ({ kind: 'about', name, text })),
    ...metadata.map((entry) => ({ kind: `buffer ${entry.buffer}`, ...entry })),
    ...files.map((file) => ({ kind: 'packed file', ...file })),
    ...(container?.sections ?? []).map(({ index, dataType, modelType, bytes }) => ({
      kind: `section ${index}`,
      name: dataType,
      text: modelType,
      bytes,
    })),
  ];
  return listing({
    rows,
    columns: [
      { title: 'Kind', value: ({ kind }) => kind, width: 110 },
      { title: 'Name', value: ({ name }) => name, width: 220 },
      longColumn<{ text?: string }>('Value', ({ text = '' }) => text),
      {
        ...sizeColumn,
        value: ({ bytes }) => bytes,
        cell: ({ bytes }) => bytes !== undefined && formatBytes(bytes),
      },
    ],
  });
}

export const compressionListing = ({ model }: Subject) =>
  listing({
    rows: model.compressed,
    itemOf: ({ tensor, subgraph }) => ({ kind: 'tensor', index: tensor, subgraph }),
    columns: [
      nameColumn,
      { title: 'Index bits', value: ({ indexBits }) => indexBits, width: 88, numeric: true },
      { title: 'Tables', value: ({ tables }) => tables, width: 72, numeric: true },
      { title: 'Entries', value: ({ tableLength }) => tableLength, width: 76, numeric: true },
      sizeColumn,
      { title: 'Value buffer', value: ({ valueBuffer }) => valueBuffer, width: 104, numeric: true },
      { title: 'Form', value: ({ form }) => FORM_NAMES[form], width: 200 },
    ],
  });
