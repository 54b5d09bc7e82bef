#include "core/rules/target/vela_faults.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/format/lut/stored.h"
#include "core/format/model/graph.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/target/ethos_limits.h"
#include "core/rules/target/ethos_ops.h"

namespace bitpress {
namespace {

constexpr const char* kQuantizeForNpu = "Quantize the float model for this target.";
constexpr const char* kExportWithout = "Export the model without it.";

Obstacle vela_fails_on(const std::string& what, const char* remedy) {
  return {"compiler", concat("Vela fails on ", what, "."), remedy};
}

bool has_bool_port(const StoredOp& stored) {
  const auto is_bool = [&](TensorIndex index) {
    return index != kNoTensor && stored.subgraph.tensors[index].type == TensorType::Bool &&
           (is_input(stored.subgraph, index) || is_output(stored.subgraph, index));
  };
  return std::ranges::any_of(stored.op.inputs, is_bool) ||
         std::ranges::any_of(stored.op.outputs, is_bool);
}

std::optional<Obstacle> vela_type_obstacle(const StoredOp& stored, TensorType type) {
  const std::string form = concat(name_of(type), " ", stored.op.name());
  const bool is_8_bit = type == TensorType::Int8 || type == TensorType::Uint8;
  switch (stored.op.code) {
    case OpCode::ArgMax:
    case OpCode::HardSwish:
      if (is_8_bit) break;
      return vela_fails_on(form, "Quantize the float model with int8 activations for this op.");
    case OpCode::UnidirectionalSequenceLstm:
      if (type == TensorType::Int8 || type == TensorType::Int16) break;
      return vela_fails_on(form, "Quantize the float model with int8 activations for this op.");
    default: break;
  }
  return std::nullopt;
}

std::optional<Obstacle> vela_u55_obstacle(const StoredOp& stored, Runtime runtime) {
  if (&stored.subgraph == &stored.model.subgraphs[kMainSubgraph] && has_bool_port(stored)) {
    return vela_fails_on(concat("a bool input or output for the ", name_of(runtime)),
                         "Export the model without this op, and do its work in your application.");
  }
  if (why_off_npu(stored, runtime)) return std::nullopt;
  const OpCode code = stored.op.code;
  if (code == OpCode::ArgMax && FeatureMap(stored.input(0)->shape).batch > 1)
    return vela_fails_on("ARG_MAX of a batch", "Export the model with a batch of 1.");
  if ((code == OpCode::Conv2D || code == OpCode::DepthwiseConv2D) && !stored.has_constant_input(1))
    return vela_fails_on("a convolution whose weights are computed", kExportWithout);
  return std::nullopt;
}

std::optional<Obstacle> vela_u85_obstacle(const StoredOp& stored, TensorType type) {
  using enum TensorType;
  const OpCode code = stored.op.code;
  const TensorType result = stored.output() != nullptr ? stored.output()->type : type;
  const bool is_cast = code == OpCode::Cast;
  const bool stays_wide = result == Int64 || result == Int32 || result == Bool;
  const bool fails = (type == Int64 && (is_cast || is_comparison(code)) && stays_wide) ||
                     (type == Int32 && code == OpCode::SquaredDifference) ||
                     (type == Bool && is_cast && result == Bool);
  if (!fails) return std::nullopt;
  return vela_fails_on(concat(name_of(type), " ", stored.op.name()), kExportWithout);
}

}  // namespace

std::optional<Obstacle> vela_obstacle(const StoredOp& stored, Runtime runtime) {
  const Operator& op = stored.op;
  if (is_decode_op(op)) {
    return Obstacle{"compressed", "Vela cannot compress weights that are in look-up tables.",
                    "Decompress the model. Its clustered weights still compile to fewer bytes."};
  }
  const Tensor* first = stored.input(0);
  if (first == nullptr) return std::nullopt;
  if (auto obstacle = vela_type_obstacle(stored, first->type)) return obstacle;
  const OpRow* row = op_row(op.code);
  const Tensor* weights =
      row != nullptr && row->has_weights() ? stored.input(row->weights.input) : nullptr;
  if (weights != nullptr && weights->quantization.is_quantized() &&
      type_row(weights->type).bits < 8) {
    return vela_fails_on(concat("packed ", name_of(weights->type), " weights"),
                         "Quantize the float model for this target, which stores them as int8.");
  }
  const Tensor* second = stored.input(1);
  const int64_t second_count = second != nullptr ? element_count(second->shape) : 0;
  if ((op.code == OpCode::Mean || op.code == OpCode::Sum) && second_count == 0)
    return vela_fails_on(concat(op.name(), " over no axes"), kExportWithout);
  const bool is_u55 = runtime != Runtime::EthosU85;
  if (op.code == OpCode::StridedSlice && !why_off_npu(stored, runtime) &&
      (op.options.flag("offset") ||
       (is_u55 && !op.options.flag("ellipsis_mask") && second_count < std::ssize(first->shape)))) {
    return vela_fails_on("a STRIDED_SLICE without a begin and an end for each axis",
                         kQuantizeForNpu);
  }
  return is_u55 ? vela_u55_obstacle(stored, runtime) : vela_u85_obstacle(stored, first->type);
}

}  // namespace bitpress
