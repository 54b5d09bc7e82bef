#include "core/rules/target/micro_ops.h"

namespace bitpress {
namespace {

using namespace type_sets;

constexpr TypeSet kUsual = kF32 | kI8 | kI16;
constexpr TypeSet kComparable = kF32 | kI8 | kI32 | kI64;

constexpr MicroOp custom(std::string_view name, std::string_view method,
                         uint16_t state_bytes = 128) {
  return {.code = OpCode::Custom,
          .resolver_method = method,
          .types = kAny,
          .state_bytes = state_bytes,
          .custom_code = name};
}

using enum OpCode;

constexpr MicroOp kRows[] = {
    {Abs, "AddAbs", kUsual, 48},
    {Add, "AddAdd", kUsual | kI32, 96},
    {AddN, "AddAddN", kF32 | kI8, 64},
    {ArgMax, "AddArgMax", kF32 | kI8, 16},
    {ArgMin, "AddArgMin", kF32 | kI8, 16},
    {AssignVariable, "AddAssignVariable", kAny, 16},
    {AveragePool2D, "AddAveragePool2D", kUsual, 80},
    {BatchMatmul, "AddBatchMatMul", kUsual, 96, 0, 0, 5},
    {BatchToSpaceNd, "AddBatchToSpaceNd", kF32 | kI8, 0, 0, 0, 4},
    {BroadcastArgs, "AddBroadcastArgs", kI32 | kI64},
    {BroadcastTo, "AddBroadcastTo", kAny, 0, 0, 0b10, 5},
    {CallOnce, "AddCallOnce", kAny, 32},
    {Cast, "AddCast", kUsual | kI32 | kU32 | kBool, 16},
    {Ceil, "AddCeil", kF32},
    {Concatenation, "AddConcatenation", kUsual | kI32 | kI64 | kBool, 96},
    {Conv2D, "AddConv2D", kUsual, 128},
    {Cos, "AddCos", kF32},
    {Cumsum, "AddCumSum", kF32 | kI8, 64},
    {DepthToSpace, "AddDepthToSpace", kF32 | kI8, 16},
    {DepthwiseConv2D, "AddDepthwiseConv2D", kUsual, 128},
    {Dequantize, "AddDequantize", kI8 | kU8 | kI16, 32},
    {Div, "AddDiv", kF32 | kI8 | kI32, 48},
    {DynamicUpdateSlice, "AddDynamicUpdateSlice", kUsual | kI32},
    {Elu, "AddElu", kF32 | kI8, 272},
    {EmbeddingLookup, "AddEmbeddingLookup", kF32 | kI8, 16, 1},
    {Equal, "AddEqual", kComparable | kBool, 48},
    {Exp, "AddExp", kF32},
    {ExpandDims, "AddExpandDims", kUsual, 0, 0, 0b10},
    {Fill, "AddFill", kF32 | kI8 | kI32, 0, 1, 0b1},
    {Floor, "AddFloor", kF32},
    {FloorDiv, "AddFloorDiv", kF32},
    {FloorMod, "AddFloorMod", kF32},
    {FullyConnected, "AddFullyConnected", kUsual, 112},
    {Gather, "AddGather", kF32 | kI8, 16},
    {GatherNd, "AddGatherNd", kF32 | kI8},
    {Greater, "AddGreater", kComparable, 48},  // It loads int16, and then gives only false.
    {GreaterEqual, "AddGreaterEqual", kComparable, 48},
    {HardSwish, "AddHardSwish", kF32 | kI8, 32},
    {If, "AddIf", kBool, 32},
    {L2Normalization, "AddL2Normalization", kF32 | kI8, 32, 0, 0, 4},
    {L2Pool2D, "AddL2Pool2D", kF32, 48},
    {LeakyRelu, "AddLeakyRelu", kUsual, 48},
    {Less, "AddLess", kComparable, 48},
    {LessEqual, "AddLessEqual", kComparable, 48},
    {Log, "AddLog", kF32},
    {LogSoftmax, "AddLogSoftmax", kF32 | kI8, 48},
    {LogicalAnd, "AddLogicalAnd", kBool},
    {LogicalNot, "AddLogicalNot", kBool},
    {LogicalOr, "AddLogicalOr", kBool},
    {Logistic, "AddLogistic", kUsual, 16},
    {MaxPool2D, "AddMaxPool2D", kUsual, 80},
    {Maximum, "AddMaximum", kUsual | kI32 | kI64},
    {Mean, "AddMean", kUsual, 80},
    {Minimum, "AddMinimum", kUsual | kI32 | kI64},
    {MirrorPad, "AddMirrorPad", kF32 | kI8, 48},
    {Mul, "AddMul", kUsual | kI32, 64},
    {Neg, "AddNeg", kF32},
    {NotEqual, "AddNotEqual", kComparable | kBool, 48},
    {Pack, "AddPack", kUsual | kI32 | kI64, 16},
    {Pad, "AddPad", kUsual | kI32, 64, 0, 0b10, 5},
    {Padv2, "AddPadV2", kUsual | kI32, 64, 0, 0b10, 5},
    {Prelu, "AddPrelu", kUsual, 32, 0, 0, 4},
    {Quantize, "AddQuantize", kUsual | kU8 | kI32, 32},
    {ReadVariable, "AddReadVariable", kAny},
    {ReduceAll, "AddReduceAll", kBool, 80},
    {ReduceMax, "AddReduceMax", kF32 | kI8, 80},
    {ReduceMin, "AddReduceMin", kF32 | kI8, 80},
    {Relu, "AddRelu", kUsual, 48},
    {Relu6, "AddRelu6", kUsual, 16},
    {Reshape, "AddReshape", kAny, 48},
    {ResizeBilinear, "AddResizeBilinear", kF32 | kI8, 16, 0, 0b10},
    {ResizeNearestNeighbor, "AddResizeNearestNeighbor", kUsual, 16, 0, 0b10},
    {ReverseV2, "AddReverseV2", kUsual | kU8 | kI32 | kI64 | kBool},
    {Round, "AddRound", kF32},
    {Rsqrt, "AddRsqrt", kUsual, 48},
    {SelectV2, "AddSelectV2", kUsual, 16, 1},
    {OpCode::Shape, "AddShape", kAny, 16},
    {Sin, "AddSin", kF32},
    {Slice, "AddSlice", kUsual | kI32 | kBool, 0, 0, 0, 5},
    {Softmax, "AddSoftmax", kUsual, 96},
    {SpaceToBatchNd, "AddSpaceToBatchNd", kF32 | kI8, 16, 0, 0, 4},
    {SpaceToDepth, "AddSpaceToDepth", kF32 | kI8, 16},
    {Split, "AddSplit", kUsual | kI32, 16, 1, 0b1},
    {SplitV, "AddSplitV", kUsual | kI32, 16, 0, 0b100},
    {Sqrt, "AddSqrt", kF32},
    {Square, "AddSquare", kF32},
    {SquaredDifference, "AddSquaredDifference", kUsual | kI32, 128},
    {Squeeze, "AddSqueeze", kAny, 48},
    {StridedSlice, "AddStridedSlice", kUsual | kI32 | kBool, 128, 0, 0b1110, 4},
    {Sub, "AddSub", kUsual | kI32, 80},
    {Sum, "AddSum", kUsual, 80},
    {Svdf, "AddSvdf", kF32 | kI8, 64},
    {Tanh, "AddTanh", kUsual, 32},
    {Transpose, "AddTranspose", kUsual, 0, 0, 0b10, 5},
    {TransposeConv, "AddTransposeConv", kUsual, 144, 2},
    {UnidirectionalSequenceLstm, "AddUnidirectionalSequenceLSTM", kUsual, 720},
    {Unpack, "AddUnpack", kUsual | kI32, 16},
    {VarHandle, "AddVarHandle", kAny, 48},
    {While, "AddWhile", kAny, 32},
    {ZerosLike, "AddZerosLike", kF32 | kI8 | kI32 | kI64},
    custom("CIRCULAR_BUFFER", "AddCircularBuffer", 16),
    custom("SignalDelay", "AddDelay"),
    custom("SignalEnergy", "AddEnergy"),
    custom("SignalFftAutoScale", "AddFftAutoScale"),
    custom("SignalFilterBank", "AddFilterBank"),
    custom("SignalFilterBankLog", "AddFilterBankLog"),
    custom("SignalFilterBankSpectralSubtraction", "AddFilterBankSpectralSubtraction"),
    custom("SignalFilterBankSquareRoot", "AddFilterBankSquareRoot"),
    custom("SignalFramer", "AddFramer"),
    custom("SignalIrfft", "AddIrfft"),
    custom("SignalOverlapAdd", "AddOverlapAdd"),
    custom("SignalPCAN", "AddPCAN"),
    custom("SignalRfft", "AddRfft"),
    custom("SignalStacker", "AddStacker"),
    custom("SignalWindow", "AddWindow"),
    custom("TFLM_DECODE", "AddDecode", 16),
    custom("TFLite_Detection_PostProcess", "AddDetectionPostprocess", 176),
    custom("ethos-u", "AddEthosU"),
};

}  // namespace

const MicroOp* micro_op(OpCode code, std::string_view custom_code) {
  for (const MicroOp& row : kRows) {
    if (row.code == code && (code != Custom || row.custom_code == custom_code)) return &row;
  }
  return nullptr;
}

}  // namespace bitpress
