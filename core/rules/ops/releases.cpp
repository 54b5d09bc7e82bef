// Which release of the runtime first had each version of each op, and first ran each form rightly.
// Releases have TensorFlow's numbers. `npm run bench -- releases` tries this table on old wheels.

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/rules/ops/op_rows.h"
#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

struct Releases {
  OpCode code;
  std::string_view by_version;  ///< From version 1 up, separated by spaces.
};

constexpr Releases kReleases[] = {
    {OpCode::Add, "1.5.0 1.14.0 2.4.0 2.6.0 2.13.0 2.23.0"},
    {OpCode::AveragePool2D, "1.5.0 1.14.0 2.3.0"},
    {OpCode::Concatenation, "1.5.0 1.14.0 2.3.0 2.14.0 2.21.0 2.23.0 2.23.0"},
    {OpCode::Conv2D, "1.5.0 1.14.0 1.14.0 2.3.0 2.4.0 2.9.0 2.11.0 2.15.0"},
    {OpCode::DepthwiseConv2D, "1.5.0 1.12.0 1.14.0 2.2.0 2.3.0 2.3.0 2.11.0"},
    {OpCode::DepthToSpace, "2.1.0 2.5.0"},
    {OpCode::Dequantize, "1.13.1 1.14.0 1.15.0 2.2.0 2.7.0 2.18.0 2.21.0 2.22.0 2.23.0"},
    {OpCode::EmbeddingLookup, "1.13.0 1.14.0 1.14.0 2.18.0 2.21.0"},
    {OpCode::Floor, "1.9.0"},
    {OpCode::FullyConnected,
     "1.5.0 1.10.0 1.14.0 1.14.0 2.0.0 2.1.0 2.3.0 2.3.0 2.3.0 2.11.0 2.15.0 2.17.0 2.18.0 2.21.0"},
    {OpCode::HashtableLookup, "1.5.0"},
    {OpCode::L2Normalization, "1.5.0 1.14.0"},
    {OpCode::L2Pool2D, "1.5.0"},
    {OpCode::LocalResponseNormalization, "1.5.0"},
    {OpCode::Logistic, "1.14.0 1.14.0 2.3.0"},
    {OpCode::LshProjection, "1.5.0"},
    {OpCode::Lstm, "1.7.0 1.10.0 1.14.0 2.3.0"},
    {OpCode::MaxPool2D, "1.5.0 1.14.0 2.3.0"},
    {OpCode::Mul, "1.5.0 1.14.0 1.15.0 2.3.0 2.6.0 2.11.0 2.13.0 2.23.0"},
    {OpCode::Relu, "1.5.0 2.1.0 2.5.0"},
    {OpCode::ReluN1To1, "1.5.0"},
    {OpCode::Relu6, "1.5.0 1.14.0 2.5.0"},
    {OpCode::Reshape, "1.5.0"},
    {OpCode::ResizeBilinear, "1.7.0 1.14.0 2.2.0 2.5.0"},
    {OpCode::Rnn, "1.5.0 1.14.0 2.3.0"},
    {OpCode::Softmax, "1.5.0 1.14.0 2.3.0 2.23.0"},
    {OpCode::SpaceToDepth, "1.5.0 1.14.0"},
    {OpCode::Svdf, "1.5.0 1.14.0 2.2.0 2.3.0"},
    {OpCode::Tanh, "1.14.0 1.14.0 2.3.0"},
    {OpCode::SkipGram, "1.5.0"},
    {OpCode::EmbeddingLookupSparse, "1.5.0"},
    {OpCode::Pad, "1.5.0 1.14.0 2.4.0 2.6.0 2.20.0 2.23.0"},
    {OpCode::UnidirectionalSequenceRnn, "1.14.0 1.14.0 2.3.0"},
    {OpCode::Gather, "1.6.0 1.14.0 1.15.0 2.4.0 2.5.0 2.13.0 2.15.0 2.23.0"},
    {OpCode::BatchToSpaceNd, "1.6.0 1.14.0 2.3.0 2.12.0"},
    {OpCode::SpaceToBatchNd, "1.6.0 1.14.0 2.3.0 2.12.0"},
    {OpCode::Transpose, "1.6.0 1.14.0 1.15.0 2.3.0 2.4.0 2.12.0 2.14.4 2.22.0 2.23.0"},
    {OpCode::Mean, "1.6.0 1.14.0 2.4.0"},
    {OpCode::Sub, "1.6.0 1.14.0 2.3.0 2.4.0 2.4.0"},
    {OpCode::Div, "1.6.0 2.3.0"},
    {OpCode::Squeeze, "1.6.0 2.5.0"},
    {OpCode::UnidirectionalSequenceLstm, "1.13.1 1.14.0 2.3.0 2.12.0"},
    {OpCode::StridedSlice, "1.6.0 1.14.0 2.1.0 2.2.0 2.5.0 2.6.0 2.14.0 2.14.0"},
    {OpCode::BidirectionalSequenceRnn, "1.14.0 1.14.0 2.3.0"},
    {OpCode::Exp, "1.7.0 2.12.0"},
    {OpCode::TopkV2, "1.7.0 1.14.0 2.13.0"},
    {OpCode::Split, "1.5.0 1.14.0 1.14.0 2.3.0 2.23.0"},
    {OpCode::LogSoftmax, "1.14.0 1.14.0"},
    {OpCode::BidirectionalSequenceLstm, "1.14.0 1.14.0 1.14.0"},
    {OpCode::Cast, "1.5.0 2.7.0 2.8.0 2.9.0 2.12.0 2.15.0 2.17.0 2.21.0 2.23.0"},
    {OpCode::Prelu, "1.8.0"},
    {OpCode::Maximum, "1.14.0 1.14.0 2.3.0 2.3.0"},
    {OpCode::ArgMax, "1.9.0 1.14.0 2.9.0"},
    {OpCode::Minimum, "1.14.0 1.14.0 2.3.0 2.3.0"},
    {OpCode::Less, "1.14.0 1.14.0 2.13.0"},
    {OpCode::Neg, "1.9.0"},
    {OpCode::Padv2, "1.9.0 1.14.0 2.4.0 2.6.0 2.20.0 2.23.0"},
    {OpCode::Greater, "1.14.0 1.14.0"},
    {OpCode::GreaterEqual, "1.14.0 1.14.0 2.13.0"},
    {OpCode::LessEqual, "1.14.0 1.14.0"},
    {OpCode::Select, "1.14.0 1.14.0 2.12.0 2.12.0"},
    {OpCode::Slice, "1.14.0 1.14.0 1.14.0 2.4.0 2.5.0 2.14.0 2.21.0 2.23.0"},
    {OpCode::Sin, "1.9.0 2.23.0"},
    {OpCode::TransposeConv, "1.9.0 2.2.0 2.3.0 2.13.0 2.15.0"},
    {OpCode::SparseToDense, "1.9.0 1.14.0 1.15.0"},
    {OpCode::Tile, "1.10.1 2.2.0 2.8.0"},
    {OpCode::ExpandDims, "1.10.0"},
    {OpCode::Equal, "1.14.0 1.14.0 2.3.0 2.13.0 2.21.0"},
    {OpCode::NotEqual, "1.14.0 1.14.0 2.3.0 2.21.0"},
    {OpCode::Log, "1.14.0 2.15.0"},
    {OpCode::Sum, "1.10.0 1.15.0"},
    {OpCode::Sqrt, "1.10.0 2.21.0"},
    {OpCode::Rsqrt, "1.10.0 2.5.0 2.15.0"},
    {OpCode::Shape, "1.10.0"},
    {OpCode::Pow, "1.10.0"},
    {OpCode::ArgMin, "1.9.0 1.14.0 2.9.0"},
    {OpCode::FakeQuant, "1.5.0 1.10.0"},
    {OpCode::ReduceProd, "1.11.0 2.6.0"},
    {OpCode::ReduceMax, "1.11.0 1.14.0 2.5.0"},
    {OpCode::Pack, "1.11.0 1.14.0 2.3.0 2.13.0 2.23.0"},
    {OpCode::LogicalOr, "1.11.0"},
    {OpCode::OneHot, "1.11.0"},
    {OpCode::LogicalAnd, "1.11.0"},
    {OpCode::LogicalNot, "1.11.0"},
    {OpCode::Unpack, "1.11.0 1.14.0 2.2.0 2.3.0 2.22.0 2.23.0"},
    {OpCode::ReduceMin, "1.11.0 1.14.0 2.5.0"},
    {OpCode::FloorDiv, "1.14.0 1.14.0 2.13.0"},
    {OpCode::ReduceAny, "1.11.0"},
    {OpCode::Square, "1.12.0"},
    {OpCode::ZerosLike, "1.12.0"},
    {OpCode::Fill, "1.13.0 2.3.0 2.5.0 2.12.0 2.23.0"},
    {OpCode::FloorMod, "1.13.0 2.13.0"},
    {OpCode::Range, "1.13.0 2.14.0"},
    {OpCode::ResizeNearestNeighbor, "1.13.1 1.14.0 2.3.0 2.4.0"},
    {OpCode::LeakyRelu, "1.13.1 2.3.0"},
    {OpCode::SquaredDifference, "1.13.1 2.5.0"},
    {OpCode::MirrorPad, "1.13.1 2.3.0 2.12.0"},
    {OpCode::Abs, "1.13.0 2.4.0 2.5.0 2.6.0 2.12.0"},
    {OpCode::SplitV, "1.13.1 2.3.0 2.23.0"},
    {OpCode::Unique, "1.14.0"},
    {OpCode::Ceil, "1.14.0"},
    {OpCode::ReverseV2, "1.14.0 2.2.0 2.5.0 2.23.0"},
    {OpCode::AddN, "1.14.0"},
    {OpCode::GatherNd, "1.14.0 2.3.0 2.5.0 2.13.0 2.16.0 2.23.0"},
    {OpCode::Cos, "1.14.0 2.23.0"},
    {OpCode::Where, "1.14.0 2.8.0"},
    {OpCode::Rank, "1.14.0"},
    {OpCode::Elu, "1.14.0"},
    {OpCode::ReverseSequence, "1.14.0"},
    {OpCode::MatrixDiag, "1.14.0"},
    {OpCode::Quantize, "1.14.0 1.15.0 2.7.0 2.21.0 2.21.0 2.21.0"},
    {OpCode::MatrixSetDiag, "1.14.0"},
    {OpCode::Round, "1.14.0"},
    {OpCode::HardSwish, "1.15.0"},
    {OpCode::If, "1.15.0"},
    {OpCode::While, "1.15.0"},
    {OpCode::NonMaxSuppressionV4, "2.1.0"},
    {OpCode::NonMaxSuppressionV5, "2.1.0"},
    {OpCode::ScatterNd, "2.1.0"},
    {OpCode::SelectV2, "2.2.0 2.12.0"},
    {OpCode::Densify, "2.2.0"},
    {OpCode::SegmentSum, "2.2.0"},
    {OpCode::BatchMatmul, "2.3.0 2.3.0 2.4.0 2.5.0"},
    {OpCode::Cumsum, "2.4.0"},
    {OpCode::CallOnce, "2.5.0"},
    {OpCode::BroadcastTo, "2.5.0 2.5.0 2.5.0 2.23.0"},
    {OpCode::Rfft2d, "2.5.0"},
    {OpCode::Conv3D, "2.5.0"},
    {OpCode::Imag, "2.5.0"},
    {OpCode::Real, "2.5.0"},
    {OpCode::ComplexAbs, "2.5.0"},
    {OpCode::Hashtable, "2.5.0"},
    {OpCode::HashtableFind, "2.5.0"},
    {OpCode::HashtableImport, "2.5.0"},
    {OpCode::HashtableSize, "2.5.0"},
    {OpCode::ReduceAll, "2.6.0"},
    {OpCode::Conv3DTranspose, "2.6.0"},
    {OpCode::VarHandle, "2.6.0"},
    {OpCode::ReadVariable, "2.6.0"},
    {OpCode::AssignVariable, "2.6.0"},
    {OpCode::BroadcastArgs, "2.6.0"},
    {OpCode::RandomStandardNormal, "2.8.0"},
    {OpCode::Bucketize, "2.8.0"},
    {OpCode::RandomUniform, "2.8.0"},
    {OpCode::Multinomial, "2.8.0"},
    {OpCode::Gelu, "2.9.0 2.9.0 2.23.0"},
    {OpCode::DynamicUpdateSlice, "2.9.0 2.17.0 2.19.0 2.20.0 2.21.0 2.22.0"},
    {OpCode::Relu0To1, "2.10.0"},
    {OpCode::UnsortedSegmentProd, "2.10.0"},
    {OpCode::UnsortedSegmentMax, "2.10.0"},
    {OpCode::UnsortedSegmentSum, "2.10.0"},
    {OpCode::Atan2, "2.10.0"},
    {OpCode::UnsortedSegmentMin, "2.11.0"},
    {OpCode::Sign, "2.11.0 2.12.0"},
    {OpCode::Bitcast, "2.13.0"},
    {OpCode::BitwiseXor, "2.13.0"},
    {OpCode::RightShift, "2.13.0"},
    {OpCode::StablehloAdd, "2.16.0"},
    {OpCode::StablehloMultiply, "2.16.0"},
    {OpCode::StablehloMaximum, "2.16.0"},
    {OpCode::StablehloAnd, "2.17.0"},
    {OpCode::StablehloMinimum, "2.16.0"},
    {OpCode::StablehloScatter, "2.15.0"},
    {OpCode::StablehloPad, "2.16.0"},
    {OpCode::StablehloReduceWindow, "2.16.0"},
    {OpCode::StablehloGather, "2.16.0"},
    {OpCode::Dilate, "2.15.0"},
    {OpCode::StablehloRngBitGenerator, "2.15.0"},
    {OpCode::ReduceWindow, "2.15.0"},
    {OpCode::StablehloComposite, "2.17.0"},
    {OpCode::StablehloShiftLeft, "2.17.0"},
    {OpCode::StablehloCbrt, "2.17.0"},
    {OpCode::StablehloCase, "2.17.0"},
};

enum class Scales : uint8_t { Any, One, PerChannel, Blocks };

/// A form that came, or was mended, without a version of its own.
struct LateForm {
  OpCode code;
  std::string_view release;  ///< The oldest that was seen to work, and to stay so.
  TensorType activations;
  std::optional<TensorType> weights = std::nullopt;
  Scales scales = Scales::Any;
};

constexpr LateForm kLateForms[] = {
    {OpCode::Conv2D, "2.12.0", TensorType::Int8, TensorType::Int4},
    {OpCode::Conv2D, "2.20.0", TensorType::Int16, TensorType::Int4},
    {OpCode::Conv2D, "2.20.0", TensorType::Float32, TensorType::Int4},
    {OpCode::TransposeConv, "2.18.0", TensorType::Float32, TensorType::Int8},
    {OpCode::FullyConnected, "2.10.0", TensorType::Int8, TensorType::Int8, Scales::PerChannel},
    {OpCode::FullyConnected, "2.10.0", TensorType::Int16, TensorType::Int8, Scales::PerChannel},
    {OpCode::FullyConnected, "2.13.0", TensorType::Int8, TensorType::Int4},
    {OpCode::FullyConnected, "2.20.0", TensorType::Int8, TensorType::Int4, Scales::PerChannel},
    {OpCode::FullyConnected, "2.21.0", TensorType::Float32, TensorType::Int4, Scales::Blocks},
    {OpCode::FullyConnected, "2.20.0", TensorType::Float32, TensorType::Int4, Scales::One},
    {OpCode::BatchMatmul, "2.22.0", TensorType::Int16, TensorType::Int8},
    {OpCode::BatchMatmul, "2.20.0", TensorType::Float32, TensorType::Int8, Scales::PerChannel},
    {OpCode::EmbeddingLookup, "2.22.0", TensorType::Int16},
    {OpCode::EmbeddingLookup, "2.20.0", TensorType::Float32, TensorType::Int4, Scales::Blocks},
    {OpCode::Exp, "2.13.0", TensorType::Int8},
    {OpCode::Exp, "2.13.0", TensorType::Int16},
    {OpCode::MirrorPad, "2.13.0", TensorType::Int16},
    {OpCode::SpaceToBatchNd, "2.13.0", TensorType::Int16},
    {OpCode::BatchToSpaceNd, "2.13.0", TensorType::Int16},
    {OpCode::Div, "2.20.0", TensorType::Int8},
    {OpCode::Div, "2.21.0", TensorType::Int16},
    {OpCode::Sum, "2.20.0", TensorType::Int16},
    {OpCode::Gelu, "2.20.0", TensorType::Int16},
    {OpCode::Greater, "2.22.0", TensorType::Int16},
    {OpCode::LessEqual, "2.22.0", TensorType::Int16},
    {OpCode::Tile, "2.22.0", TensorType::Int16},
};

/// For a while, XNNPACK's convolutions misread a float32 bias beside float16 weights.
constexpr std::string_view kMixedFloatsRelease = "2.20.0";

/// The oldest wheel on PyPI. Before it, only an op's version vouches for an integer kernel.
constexpr std::string_view kOldestTriedRelease = "2.7.0";

bool is_form(const LateForm& form, OpCode code, const OperandTypes& types) {
  const Scales scales = types.blockwise     ? Scales::Blocks
                        : types.per_channel ? Scales::PerChannel
                                            : Scales::One;
  return form.code == code && form.activations == types.activations &&
         form.weights.value_or(types.weights) == types.weights &&
         (form.scales == Scales::Any || form.scales == scales);
}

bool has_unversioned_kernel(OpCode code, TensorType activations) {
  const OpRow* row = op_row(code);
  const bool takes_any_type = row == nullptr || row->constraint == Constraint::Boundary ||
                              row->constraint == Constraint::ShapeOnly || code == OpCode::Reshape ||
                              code == OpCode::Squeeze || code == OpCode::ExpandDims;
  return !takes_any_type &&
         ((activations == TensorType::Int8 && row->int8_version == 1) ||
          (activations == TensorType::Int16 && row->int16_version <= row->int8_version));
}

std::string_view first_release_from(OpCode code, int32_t version, const OperandTypes& types) {
  std::string_view release = first_runtime_with(code, version);
  if (release.empty()) return release;
  const auto needs = [&](bool applies, std::string_view other) {
    if (applies && is_older_runtime(release, other)) release = other;
  };
  for (const LateForm& form : kLateForms) needs(is_form(form, code, types), form.release);
  needs(types.mixes_float_widths, kMixedFloatsRelease);
  needs(has_unversioned_kernel(code, types.activations), kOldestTriedRelease);
  return release;
}

/// Removes the text up to the next `separator` from `text`, and returns it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

int take_number(std::string_view& release) {
  const std::string_view digits = take_until(release, '.');
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace

std::string_view first_runtime_with(OpCode code, int32_t version) {
  const auto* row = std::ranges::lower_bound(kReleases, code, {}, &Releases::code);
  if (row == std::end(kReleases) || row->code != code) return {};
  std::string_view releases = row->by_version;
  for (int32_t skipped = 1; skipped < version && !releases.empty(); ++skipped) {
    take_until(releases, ' ');
  }
  return take_until(releases, ' ');
}

std::string_view first_release_for(const Operator& op, const OperandTypes& types) {
  return first_release_from(op.code, version_for(op, types), types);
}

std::string_view first_release_for(const Subgraph& subgraph, const Operator& op) {
  return first_release_from(op.code, std::max(op.version, required_version(subgraph, op)),
                            operand_types(subgraph, op));
}

bool is_older_runtime(std::string_view a, std::string_view b) {
  while (!a.empty() || !b.empty()) {
    const int left = take_number(a);
    const int right = take_number(b);
    if (left != right) return left < right;
  }
  return false;
}

}  // namespace bitpress
