#include "core/rules/ops/op_rows.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace bitpress {
namespace {

using enum Constraint;

constexpr uint8_t kNone = kNoWeights;
constexpr uint8_t k8 = kInt8Weights;
constexpr uint8_t k8To4 = k8 | kInt4Weights;
constexpr uint8_t k8To2 = k8To4 | kInt2Weights;

// The LSTM's gate and peephole weights are inputs 1 to 11, and its projection is input 16.
constexpr uint32_t kLstmWeightInputs = 0xFFEU | 1U << 16;

// clang-format off
//                                input bias axis int8  int16  dynamic, weight-only
constexpr WeightRow kConv         {1,   2,   0,  k8To4, k8To4, k8To4, k8To2};
constexpr WeightRow kDepthwise    {1,   2,   3,  k8,    k8,    k8,    k8};
constexpr WeightRow kTransposeConv{1,   3,   0,  k8,    k8,    k8,    k8};
constexpr WeightRow kDense        {1,   2,   0,  k8To2, k8To2, k8To2 | kInt4Blocks, k8To2};
constexpr WeightRow kMatmul       {1,   -1,  0,  k8,    k8,    k8,    k8To2};
constexpr WeightRow kEmbedding    {1,   -1,  0,  kNone, kNone, k8To2 | kInt4Blocks | kInt2Blocks, k8To2};
constexpr WeightRow kTable        {0,   -1,  0,  kNone, kNone, kNone, k8};
constexpr WeightRow kLstm         {2,   -1,  0,  kNone, kNone, k8,    k8To4, kLstmWeightInputs};
constexpr WeightRow kSvdf         {1,   -1,  0,  kNone, kNone, k8,    k8To4, 1U << 2};

constexpr OpRow kRows[] = {
    //                                           int8 int16 data
    {OpCode::Conv2D,                None,         3,  4,    0, kConv},
    {OpCode::DepthwiseConv2D,       None,         3,  5,    0, kDepthwise},
    {OpCode::TransposeConv,         None,         2,  3,    2, kTransposeConv},
    {OpCode::FullyConnected,        None,         4,  7,    0, kDense},
    {OpCode::BatchMatmul,           None,         2,  3,    0, kMatmul},
    {OpCode::EmbeddingLookup,       SameAsInput,  3,  3,    1, kEmbedding},

    {OpCode::Add,                   None,         2,  3},
    {OpCode::Sub,                   None,         2,  5},
    {OpCode::Mul,                   None,         2,  4},
    {OpCode::Div,                   None,         1,  1},
    {OpCode::SquaredDifference,     None,         2,  0},
    {OpCode::Mean,                  None,         2,  3},
    {OpCode::Sum,                   None,         2,  2},
    {OpCode::ReduceProd,            None,         2,  2},
    {OpCode::Abs,                   None,         2,  3},
    {OpCode::Exp,                   None,         2,  2},
    {OpCode::Log,                   None,         2,  2},
    {OpCode::Sqrt,                  None,         2,  2},
    {OpCode::Rsqrt,                 None,         2,  3},
    {OpCode::Elu,                   None,         1,  0},
    {OpCode::Gelu,                  None,         2,  2},
    {OpCode::HardSwish,             None,         1,  0},
    {OpCode::LeakyRelu,             None,         1,  2},
    {OpCode::Prelu,                 None,         1,  0},
    {OpCode::Relu,                  None,         2,  3},
    {OpCode::Relu6,                 None,         2,  3},
    {OpCode::ReluN1To1,             None,         1,  0},
    {OpCode::Relu0To1,              None,         1,  0},
    {OpCode::Equal,                 None,         2,  5},
    {OpCode::NotEqual,              None,         2,  4},
    {OpCode::Less,                  None,         2,  3},
    {OpCode::LessEqual,             None,         2,  2},
    {OpCode::Greater,               None,         2,  2},
    {OpCode::GreaterEqual,          None,         2,  3},
    {OpCode::ArgMax,                None,         2,  0},
    {OpCode::ArgMin,                None,         2,  0},
    {OpCode::Where,                 None,         2,  0,    0, {}, true},

    {OpCode::Softmax,               FixedOutput,  2,  3},
    {OpCode::Logistic,              FixedOutput,  2,  3},
    {OpCode::Tanh,                  FixedOutput,  2,  3},
    {OpCode::LogSoftmax,            FixedOutput,  2,  0},
    {OpCode::L2Normalization,       FixedOutput,  2,  0},

    {OpCode::AveragePool2D,         SameAsInput,  2,  3},
    {OpCode::MaxPool2D,             SameAsInput,  2,  3},
    {OpCode::Reshape,               SameAsInput,  1,  1,    0, {}, false, Movement::Reshapes},
    {OpCode::Squeeze,               SameAsInput,  1,  1,    0, {}, false, Movement::Reshapes},
    {OpCode::ExpandDims,            SameAsInput,  1,  1,    0, {}, false, Movement::Reshapes},
    {OpCode::Transpose,             SameAsInput,  2,  5,    0, {}, false, Movement::Picks},
    {OpCode::Slice,                 SameAsInput,  2,  4,    0, {}, false, Movement::Picks},
    {OpCode::StridedSlice,          SameAsInput,  2,  2,    0, {}, false, Movement::Picks},
    {OpCode::Split,                 SameAsInput,  2,  4,    1, {}, false, Movement::Picks},
    {OpCode::SplitV,                SameAsInput,  2,  2,    0, {}, false, Movement::Picks},
    {OpCode::Unpack,                SameAsInput,  2,  4,    0, {}, false, Movement::Picks},
    {OpCode::Pad,                   SameAsInput,  2,  3},
    {OpCode::MirrorPad,             SameAsInput,  2,  3},
    {OpCode::SpaceToDepth,          SameAsInput,  2,  0},
    {OpCode::DepthToSpace,          SameAsInput,  2,  0},
    {OpCode::SpaceToBatchNd,        SameAsInput,  2,  4},
    {OpCode::BatchToSpaceNd,        SameAsInput,  2,  4},
    {OpCode::ResizeBilinear,        SameAsInput,  2,  4},
    {OpCode::ResizeNearestNeighbor, SameAsInput,  2,  4},
    {OpCode::Gather,                SameAsInput,  2,  4,    0, kTable, false, Movement::Picks},
    {OpCode::GatherNd,              SameAsInput,  1,  3,    0, kTable},
    {OpCode::BroadcastTo,           SameAsInput,  3,  3,    0, {}, false, Movement::Picks},
    {OpCode::Tile,                  SameAsInput,  3,  3,    0, {}, false, Movement::Picks},
    {OpCode::ReverseV2,             SameAsInput,  3,  1},
    {OpCode::ReverseSequence,       SameAsInput,  0,  1},
    {OpCode::Fill,                  SameAsInput,  3,  3,    1},
    {OpCode::ReduceMin,             SameAsInput,  2,  3},
    {OpCode::ReduceMax,             SameAsInput,  2,  3},
    {OpCode::TopkV2,                SameAsInput,  2,  3},

    {OpCode::Concatenation,         SameAsOutput, 2,  3},
    {OpCode::Pack,                  SameAsOutput, 2,  3},
    {OpCode::Maximum,               SameAsOutput, 2,  4},
    {OpCode::Minimum,               SameAsOutput, 2,  4},
    {OpCode::Padv2,                 SameAsOutput, 2,  3},
    {OpCode::Select,                SameAsOutput, 2,  2,    1},
    {OpCode::SelectV2,              SameAsOutput, 1,  1,    1},
    {OpCode::DynamicUpdateSlice,    SameAsOutput, 1,  4},
    {OpCode::ScatterNd,             SameAsOutput, 1,  0,    1, {}, true},

    {OpCode::Shape,                 ShapeOnly,    1,  1},
    {OpCode::Rank,                  ShapeOnly,    1,  1},

    {OpCode::UnidirectionalSequenceLstm, Recurrent, 1, 0, 0, kLstm},
    {OpCode::Svdf,                  Recurrent,    3,  0,    0, kSvdf},

    {OpCode::While,                 Boundary,     1,  1},
    {OpCode::If,                    Boundary,     1,  1,    1},
    {OpCode::StablehloComposite,    Boundary,     1,  1},
    {OpCode::AssignVariable,        Boundary,     1,  1,    1},
    {OpCode::ReadVariable,          Boundary,     1,  1},
};
// clang-format on

constexpr auto kRowByCode = [] {
  std::array<const OpRow*, 256> rows{};
  for (const OpRow& row : kRows) rows.at(static_cast<size_t>(row.code)) = &row;
  return rows;
}();

uint8_t weight_formats(const OpRow& row, const OpSetting& setting) {
  switch (setting.mode()) {
    case Mode::Float: break;
    case Mode::WeightOnly: return row.weights.weight_only;
    case Mode::Dynamic: return row.weights.dynamic;
    case Mode::Static:
      return activation_type(setting) == TensorType::Int16 ? row.weights.with_int16
                                                           : row.weights.with_int8;
  }
  return kNoWeights;
}

std::string format_text(const TensorConfig& config) {
  return concat(config.is_float ? "float" : "int", config.bits, " weights",
                config.granularity == Granularity::Block ? " in blocks" : "");
}

std::optional<std::string> why_no_such_activations(const TensorConfig& config) {
  if (config.is_float || config.is_unsigned || (config.bits != 8 && config.bits != 16)) {
    return "integer kernels take int8 or int16 activations";
  }
  if (config.granularity != Granularity::Tensor) return "activations have one scale a tensor";
  if (config.bits == 16 && !config.symmetric) return "int16 activations must be symmetric";
  return std::nullopt;
}

std::optional<std::string> why_no_such_weights(const OpRow& row, const OpSetting& setting) {
  const TensorConfig& weights = setting.weights;
  const bool is_weight_only = setting.mode() == Mode::WeightOnly;
  if (is_weight_only && weights.is_float && weights.bits == 16) return std::nullopt;
  // Whatever integer weights are asked for, a table is stored in int8.
  if (row.reads_table() && !weights.is_float) return std::nullopt;
  if (!has_weight_kernel(row, setting) && !has_stand_in(row, setting)) {
    const std::string mode = is_weight_only        ? "weight-only"
                             : setting.activations ? concat("int", setting.activations->bits)
                                                   : "dynamic";
    return concat(mode, " ", name_of(row.code), " does not take ", format_text(weights));
  }
  if (!weights.symmetric && !is_weight_only) return "only weight-only ops take asymmetric weights";
  return std::nullopt;
}

}  // namespace

std::span<const OpRow> op_rows() { return kRows; }

const OpRow* op_row(OpCode code) {
  const auto index = static_cast<size_t>(code);
  return index < kRowByCode.size() ? kRowByCode[index] : nullptr;
}

std::string_view name_of(Constraint constraint) {
  constexpr std::string_view kNames[] = {"none",         "same-as-input", "same-as-output",
                                         "fixed-output", "recurrent",     "boundary",
                                         "shape-only"};
  return kNames[static_cast<size_t>(constraint)];
}

bool only_reshapes(OpCode code) {
  return op_row(code) != nullptr && op_row(code)->movement == Movement::Reshapes;
}

bool only_moves(OpCode code) {
  return op_row(code) != nullptr && op_row(code)->movement != Movement::Computes;
}

bool is_comparison(OpCode code) {
  return code == OpCode::Equal || code == OpCode::NotEqual || code == OpCode::Less ||
         code == OpCode::LessEqual || code == OpCode::Greater || code == OpCode::GreaterEqual;
}

int channel_axis(const Operator& op, int rank) {
  if (op.code == OpCode::Gather) {
    const int64_t axis = op.options.integer("axis");
    return static_cast<int>(axis < 0 ? axis + rank : axis);
  }
  if (op.code == OpCode::BatchMatmul) return rank - (op.options.flag("adj_y") ? 2 : 1);
  const OpRow* row = op_row(op.code);
  return row != nullptr ? row->weights.axis : 0;
}

Encoding fixed_output(OpCode code, TensorType type) {
  if (type == TensorType::Int16) return {type, 0x1p-15F, 0};
  if (code == OpCode::LogSoftmax) return {type, 0x1p-4F, 127};
  if (code == OpCode::Softmax || code == OpCode::Logistic) return {type, 0x1p-8F, -128};
  return {type, 0x1p-7F, 0};
}

TensorType activation_type(const OpSetting& setting) {
  return setting.activations->bits == 16 ? TensorType::Int16 : TensorType::Int8;
}

bool has_weight_kernel(const OpRow& row, const OpSetting& setting) {
  return (weight_formats(row, setting) & weight_format_flag(setting.weights)) != 0;
}

bool has_stand_in(const OpRow& row, const OpSetting& setting) {
  if (setting.mode() != Mode::Dynamic) return false;
  const WeightFormats format = weight_format_flag(setting.weights);
  return (row.code == OpCode::Conv2D && format == kInt2Weights) ||
         (row.code == OpCode::FullyConnected && format == kInt2Blocks);
}

WeightFormats weight_format_flag(const TensorConfig& config) {
  if (config.is_float || config.is_unsigned) return kNoWeights;
  const bool in_blocks = config.granularity == Granularity::Block;
  switch (config.bits) {
    case 8: return in_blocks ? kNoWeights : kInt8Weights;
    case 4: return in_blocks ? kInt4Blocks : kInt4Weights;
    case 2: return in_blocks ? kInt2Blocks : kInt2Weights;
    default: return kNoWeights;
  }
}

std::optional<std::string> why_unsupported(OpCode code, const OpSetting& setting) {
  if (setting.mode() == Mode::Float) return std::nullopt;
  const OpRow* row = op_row(code);
  if (setting.mode() != Mode::Static) {
    if (row == nullptr || !row->has_weights()) {
      return concat(name_of(code), " has no weights that can be quantized alone");
    }
    const bool is_dense = code == OpCode::Conv2D && is_per_pixel(setting) &&
                          weight_format_flag(setting.weights) == kInt4Blocks;
    return why_no_such_weights(is_dense ? *op_row(OpCode::FullyConnected) : *row, setting);
  }
  if (auto reason = why_no_such_activations(*setting.activations)) return reason;
  if (row == nullptr || !row->has_kernel(activation_type(setting))) {
    return concat("LiteRT has no int", setting.activations->bits, " kernel for ", name_of(code));
  }
  return row->has_static_weights() ? why_no_such_weights(*row, setting) : std::nullopt;
}

std::optional<std::string> why_unsupported_at_interface(const OpSetting& setting) {
  if (setting.mode() == Mode::Float) return std::nullopt;
  if (setting.mode() != Mode::Static) return "inputs and outputs have no weights";
  const TensorConfig& config = *setting.activations;
  if (!config.is_unsigned) return why_no_such_activations(config);
  if (config.bits == 8 && !config.symmetric) return std::nullopt;
  return "unsigned inputs and outputs must be asymmetric, of 8 bits";
}

}  // namespace bitpress
