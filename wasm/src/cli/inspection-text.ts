// An inspection as text: one line a fact, each with its index and names, so that grep finds it.
import { shapeText } from '../arrays.js';
import type {
  Inspection,
  OperatorInfo,
  PortInfo,
  QuantizationInfo,
  SubgraphInfo,
  TensorInfo,
} from '../types/inspection.js';
import { sizeText, tableText } from './terminal.js';

const PRECISIONS: Record<Inspection['precision'], string> = {
  float: 'float',
  'quantized-weights': 'quantized weights, float activations',
  mixed: 'partly quantized',
  quantized: 'quantized',
};
const LONGEST_SHOWN_LIST = 16;

/** In JSON's quotes, so that no name can break its line. */
const quoted = (name: string) => JSON.stringify(name);

/** Float32 values have no more than seven digits worth showing. */
const numberText = (value: number | string) =>
  String(
    typeof value === 'string' || Number.isInteger(value) ? value : Number(value.toPrecision(7)),
  );

function valueText(value: OperatorInfo['options'][string]): string {
  if (typeof value === 'number') return numberText(value);
  if (!Array.isArray(value))
    return /^\w+$/.test(String(value)) ? String(value) : quoted(String(value));
  return value.length > LONGEST_SHOWN_LIST
    ? `[${value.length} values]`
    : `[${value.map(valueText).join(', ')}]`;
}

const words = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(' ');

function section(title: string, rows: string[][], numeric: number[] = []) {
  return rows.length === 0
    ? []
    : [
        `${title}\n${tableText(
          rows.map((row) => ['', ...row]),
          numeric.map((column) => column + 1),
        )}`,
      ];
}

const affineText = ({ scale, zeroPoint }: Pick<PortInfo, 'scale' | 'zeroPoint'>) =>
  scale === undefined ? '' : `scale=${numberText(scale)} zero_point=${zeroPoint}`;

function quantizationText(quantization: QuantizationInfo) {
  const { granularity, count, axis, blockSize } = quantization;
  if (granularity === 'channel') return `${count} scales along axis ${axis}`;
  if (granularity === 'block') return `${count} scales in blocks of ${blockSize}`;
  return granularity === 'custom' ? 'custom quantization' : affineText(quantization);
}

const portRow = (side: string) => (port: PortInfo) => [
  side,
  quoted(port.name),
  `tensor ${port.tensor}`,
  port.type,
  shapeText(port.shapeSignature ?? port.shape),
  words(
    affineText(port),
    port.normalization &&
      `mean=${valueText(port.normalization.mean)} std=${valueText(port.normalization.std)}`,
    port.colorSpace,
  ),
];

const portRows = ({ inputs, outputs }: { inputs: PortInfo[]; outputs: PortInfo[] }) => [
  ...inputs.map(portRow('input')),
  ...outputs.map(portRow('output')),
];

type NameKey = 'name' | 'shortName';

const tensorRow = (key: NameKey) => (tensor: TensorInfo) => [
  `tensor ${tensor.index}`,
  tensor.role,
  tensor.type,
  shapeText(tensor.shapeSignature ?? tensor.shape),
  sizeText(tensor.bytes),
  words(
    quoted(tensor[key]),
    tensor.role === 'constant' && (tensor.external ? 'external' : `buffer=${tensor.buffer}`),
    tensor.sparse && 'sparse',
    tensor.quantization && quantizationText(tensor.quantization),
  ),
];

const operatorName = ({ op, custom }: Pick<OperatorInfo, 'op' | 'custom'>) =>
  custom ? `CUSTOM ${quoted(op)}` : op;

const operatorRow = (subgraph: SubgraphInfo, key: NameKey) => (op: OperatorInfo) => [
  `op ${op.index}`,
  operatorName(op),
  `v${op.version}`,
  words(
    `${shapeText(op.inputs)} -> ${shapeText(op.outputs)}`,
    op.outputs.length > 0 && quoted(subgraph.tensors[op.outputs[0]][key]),
    ...Object.entries(op.options).map(([name, value]) => `${name}=${valueText(value)}`),
    op.customOptionsBytes !== undefined && `custom_options=${sizeText(op.customOptionsBytes)}`,
  ),
];

function subgraphSections(subgraph: SubgraphInfo, key: NameKey) {
  const name = words(`subgraph ${subgraph.index}`, subgraph.name && quoted(subgraph.name));
  return [
    ...section(`Operators of ${name}`, subgraph.operators.map(operatorRow(subgraph, key))),
    ...section(`Tensors of ${name}`, subgraph.tensors.map(tensorRow(key)), [4]),
  ];
}

function summaryRows({
  bytes,
  precision,
  description,
  minRuntimeVersion,
  about,
  subgraphs,
  language,
  languageObstacle,
}: Inspection) {
  const total = (part: 'tensors' | 'operators') =>
    subgraphs.reduce((sum, subgraph) => sum + subgraph[part].length, 0);
  const decoder = language
    ? `a context of ${language.context} tokens, and a vocabulary of ${language.vocabulary}`
    : languageObstacle;
  return [
    ['size', `${sizeText(bytes)} (${bytes} bytes)`],
    ['precision', PRECISIONS[precision]],
    ['subgraphs', String(subgraphs.length)],
    ['operators', String(total('operators'))],
    ['tensors', String(total('tensors'))],
    ...(decoder ? [['language model', decoder]] : []),
    ...(minRuntimeVersion ? [['runtime', `${minRuntimeVersion} or newer`]] : []),
    ...(description ? [['made by', quoted(description)]] : []),
    ...Object.entries(about ?? {}).map(([key, text]) => [key, quoted(text)]),
  ];
}

const sectionRows = ({ container }: Inspection) =>
  (container?.sections ?? []).map(({ index, dataType, bytes, modelType }) => [
    `section ${index}`,
    dataType,
    sizeText(bytes),
    words(modelType && quoted(modelType), index === container?.section && '(shown below)'),
  ]);

const bufferRows = ({ buffers }: Inspection) =>
  buffers
    .filter(({ bytes }) => bytes > 0)
    .map(({ index, bytes, tensors }) => [
      `buffer ${index}`,
      sizeText(bytes),
      tensors
        .map(({ subgraph, tensor }) =>
          words(`tensor ${tensor}`, subgraph > 0 && `of subgraph ${subgraph}`),
        )
        .join(', '),
    ]);

export function inspectionText(inspection: Inspection, fullNames = false): string {
  const { signatures, operatorCodes, metadata, files } = inspection;
  const codeRows = operatorCodes.map((code) => [
    `code ${code.index}`,
    operatorName(code),
    `v${code.version}`,
    `used by ${code.uses}`,
  ]);
  const metadataRows = metadata.map(({ name, buffer, bytes, text }) => [
    quoted(name),
    `buffer ${buffer}`,
    sizeText(bytes),
    text ?? '',
  ]);
  return [
    ...section('Sections', sectionRows(inspection), [2]),
    ...section('Model', summaryRows(inspection)),
    ...(signatures.some(({ subgraph }) => subgraph === 0)
      ? []
      : section('Inputs and outputs', portRows(inspection))),
    ...signatures.flatMap((signature) =>
      section(
        `Signature ${quoted(signature.key)} of subgraph ${signature.subgraph}`,
        portRows(signature),
      ),
    ),
    ...section('Operator codes', codeRows),
    ...inspection.subgraphs.flatMap((subgraph) =>
      subgraphSections(subgraph, fullNames ? 'name' : 'shortName'),
    ),
    ...section('Buffers', bufferRows(inspection), [1]),
    ...section('Metadata', metadataRows, [2]),
    ...section(
      'Appended files',
      files.map(({ name, bytes }) => [quoted(name), sizeText(bytes)]),
      [1],
    ),
  ].join('\n\n');
}
