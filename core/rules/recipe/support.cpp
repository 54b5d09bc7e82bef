#include "core/rules/recipe/support.h"

#include <algorithm>
#include <initializer_list>

#include "core/base/text.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/recipe/names.h"

namespace bitpress {
namespace {

using enum OpCode;

bool is_among(std::optional<OpCode> code, std::initializer_list<OpCode> codes) {
  return code && std::ranges::contains(codes, *code);
}

bool has_weights(std::optional<OpCode> code) {
  const OpRow* row = code ? op_row(*code) : nullptr;
  return row && row->has_weights();
}

bool serves(Algorithm algorithm, std::optional<OpCode> code) {
  const ServedOps served = algorithm_row(algorithm).ops;
  if (code == FullyConnected) return true;
  if (code == EmbeddingLookup) return served >= ServedOps::AndEmbeddings;
  if (code == Conv2D) return served >= ServedOps::AndConv2D;
  if (is_among(code, {DepthwiseConv2D, TransposeConv}))
    return served >= ServedOps::AndOtherConvolutions;
  return served >= (has_weights(code) ? ServedOps::AllWithWeights : ServedOps::All);
}

std::optional<std::string> why_inconsistent(std::optional<OpCode> code, const OpSetting& setting) {
  if (algorithm_row(setting.algorithm).stores == Stores::Float16) return std::nullopt;
  if (has_weights(code) && setting.weights.is_float) {
    return "float weights need the algorithm float_casting";
  }
  if (setting.integer_compute && setting.explicit_dequantize) {
    return "explicit_dequantize goes with compute_precision FLOAT";
  }
  if (!setting.integer_compute && !setting.explicit_dequantize) {
    return "compute_precision FLOAT needs explicit_dequantize";
  }
  if (!setting.activations) return std::nullopt;
  if (setting.activations->is_float) return "float activations take no activation_tensor_config";
  if (setting.activations->granularity != Granularity::Tensor) {
    return "activations are quantized TENSORWISE only";
  }
  if (code && setting.activations->is_unsigned) return "only INPUT and OUTPUT can be UINT";
  return std::nullopt;
}

bool peer_takes_weights(OpCode code, const OpSetting& setting) {
  const TensorConfig& weights = setting.weights;
  const Mode mode = setting.mode();
  if (algorithm_row(setting.algorithm).stores == Stores::Float16) return code != BatchMatmul;
  if ((!weights.symmetric && mode != Mode::WeightOnly) || weights.bits > 8) return false;
  if (mode == Mode::Static && code == EmbeddingLookup) return false;
  if (weights.granularity == Granularity::Block) {
    return mode == Mode::Dynamic && weights.bits < 8 &&
           (code == FullyConnected || (code == EmbeddingLookup && weights.bits == 4));
  }
  if (weights.bits == 8) return true;
  if (weights.bits == 2 && mode != Mode::Dynamic) return false;
  return is_among(code, {FullyConnected, Conv2D, EmbeddingLookup}) ||
         (code == BatchMatmul && mode == Mode::WeightOnly);
}

bool peer_takes(OpCode code, const OpSetting& setting) {
  if (is_among(code, {FullyConnected, Conv2D, DepthwiseConv2D, TransposeConv, BatchMatmul,
                      EmbeddingLookup})) {
    return peer_takes_weights(code, setting);
  }
  if (setting.mode() != Mode::Static || setting.weights.granularity == Granularity::Block) {
    return false;
  }
  if (is_among(code, {HardSwish, SquaredDifference, SpaceToDepth})) {
    return setting.activations->bits == 8;
  }
  // clang-format off
  return is_among(code, {
      Add, AveragePool2D, BroadcastTo, Concatenation, Div, DynamicUpdateSlice, Equal, Gather,
      GatherNd, Gelu, Logistic, Maximum, MaxPool2D, Mean, MirrorPad, Mul, NotEqual, Pack, Pad,
      Padv2, ReduceMin, Relu, Reshape, ResizeBilinear, ResizeNearestNeighbor, Rsqrt, Select,
      SelectV2, Slice, Softmax, Split, Sqrt, StablehloComposite, StridedSlice, Sub, Sum, Tanh,
      Transpose, Unpack});
  // clang-format on
}

}  // namespace

std::optional<std::string> why_passed_over(std::optional<OpCode> code, const OpSetting& setting) {
  if (setting.mode() == Mode::Float) return std::nullopt;
  if (!serves(setting.algorithm, code)) {
    return concat(name_of(setting.algorithm), " does not apply to ",
                  code ? operation_name(*code) : "inputs and outputs");
  }
  if (setting.skip_checks) return std::nullopt;
  if (auto fault = why_inconsistent(code, setting)) return fault;
  return code ? why_unsupported(*code, setting) : why_unsupported_at_interface(setting);
}

bool is_beyond_peer(const Rule& rule) {
  if (rule.operation == kAnyOperation || rule.setting.mode() == Mode::Float) return false;
  const auto code = operation_named(rule.operation);
  return code ? !peer_takes(*code, rule.setting)
              : rule.setting.weights.granularity == Granularity::Block;
}

}  // namespace bitpress
