// What each input of a builtin op is for.
import type { OperatorInfo } from 'bitpress';

const GATES = ['input', 'forget', 'cell', 'output'];
const PEEPHOLES = ['input', 'forget', 'output'];

const LSTM_ROLES = [
  'input',
  ...GATES.map((gate) => `${gate} gate weights`),
  ...GATES.map((gate) => `${gate} gate recurrent weights`),
  ...PEEPHOLES.map((gate) => `${gate} gate peephole weights`),
  ...GATES.map((gate) => `${gate} gate bias`),
  ...['projection weights', 'projection bias', 'output state', 'cell state'],
  ...GATES.map((gate) => `${gate} gate normalization`),
];

/** Ops, parted by spaces, and the roles of their inputs in order. */
const ROWS: [ops: string, roles: string[]][] = [
  ['CONV_2D DEPTHWISE_CONV_2D CONV_3D FULLY_CONNECTED', ['input', 'weights', 'bias']],
  ['TRANSPOSE_CONV CONV_3D_TRANSPOSE', ['output shape', 'weights', 'input', 'bias']],
  ['ADD SUB MUL SQUARED_DIFFERENCE MAXIMUM MINIMUM BATCH_MATMUL', ['left', 'right']],
  ['EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL', ['left', 'right']],
  ['LOGICAL_AND LOGICAL_OR BITWISE_XOR', ['left', 'right']],
  ['DIV FLOOR_DIV FLOOR_MOD', ['dividend', 'divisor']],
  ['POW', ['base', 'exponent']],
  ['ATAN2', ['y', 'x']],
  ['RIGHT_SHIFT', ['input', 'shift']],
  ['PRELU', ['input', 'slope']],
  ['MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL', ['input', 'axes']],
  ['REVERSE_V2', ['input', 'axes']],
  ['ARG_MAX ARG_MIN CUMSUM EXPAND_DIMS', ['input', 'axis']],
  ['RESHAPE BROADCAST_TO', ['input', 'new shape']],
  ['TRANSPOSE', ['input', 'permutation']],
  ['RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR', ['input', 'new size']],
  ['PAD PADV2 MIRROR_PAD', ['input', 'paddings', 'fill value']],
  ['SLICE', ['input', 'begin', 'size']],
  ['STRIDED_SLICE', ['input', 'begin', 'end', 'strides']],
  ['DYNAMIC_UPDATE_SLICE', ['input', 'update', 'begin']],
  ['SPLIT', ['axis', 'input']],
  ['SPLIT_V', ['input', 'sizes', 'axis']],
  ['TILE', ['input', 'multiples']],
  ['GATHER GATHER_ND', ['input', 'indices']],
  ['SCATTER_ND', ['indices', 'updates', 'output shape']],
  ['SPARSE_TO_DENSE', ['indices', 'output shape', 'values', 'default value']],
  ['EMBEDDING_LOOKUP', ['indices', 'table']],
  ['SELECT SELECT_V2', ['condition', 'if true', 'if false']],
  ['ONE_HOT', ['indices', 'depth', 'on value', 'off value']],
  ['FILL', ['output shape', 'value']],
  ['RANGE', ['start', 'limit', 'step']],
  ['TOPK_V2', ['input', 'k']],
  ['SPACE_TO_BATCH_ND', ['input', 'block shape', 'paddings']],
  ['BATCH_TO_SPACE_ND', ['input', 'block shape', 'crops']],
  ['REVERSE_SEQUENCE', ['input', 'lengths']],
  ['RFFT2D', ['input', 'FFT length']],
  ['SEGMENT_SUM UNSORTED_SEGMENT_SUM', ['input', 'segment ids', 'segment count']],
  ['UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN', ['input', 'segment ids', 'segment count']],
  ['UNSORTED_SEGMENT_PROD', ['input', 'segment ids', 'segment count']],
  [
    'NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5',
    ['boxes', 'scores', 'most boxes', 'IoU threshold', 'score threshold', 'soft NMS sigma'],
  ],
  ['READ_VARIABLE ASSIGN_VARIABLE', ['variable', 'value']],
  ['IF', ['condition']],
  ['SVDF', ['input', 'feature weights', 'time weights', 'bias', 'state']],
  ['RNN UNIDIRECTIONAL_SEQUENCE_RNN', ['input', 'weights', 'recurrent weights', 'bias', 'state']],
  ['LSTM UNIDIRECTIONAL_SEQUENCE_LSTM', LSTM_ROLES],
];

const BASIC_LSTM_ROLES = ['input', 'output state', 'weights', 'bias', 'cell state'];

const ROLES = new Map(
  ROWS.flatMap(([ops, roles]) => ops.split(' ').map((op) => [op, roles] as const)),
);

/** One for each input. Those of other ops, such as CONCATENATION, go by their position. */
export function inputRoles({ op, custom, inputs, options }: OperatorInfo): string[] {
  const roles = options.kernel_type === 'BASIC' ? BASIC_LSTM_ROLES : !custom && ROLES.get(op);
  return inputs.map(
    (_, at) => (roles && roles[at]) || (inputs.length === 1 ? 'input' : `input ${at}`),
  );
}
