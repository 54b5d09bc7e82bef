#include "core/quantize/weights/transforms.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "core/format/model/short_names.h"
#include "core/quantize/weights/groups.h"
#include "core/quantize/weights/op_inserter.h"
#include "core/quantize/weights/oscar.h"
#include "core/rules/recipe/names.h"
#include "core/run/kernels/hadamard.h"

namespace bitpress {
namespace {

/// Keeps the rotation's own matrices small, and a run of it inside one piece.
constexpr int32_t kLargestRotation = 1 << 16;

bool transforms(const ResolvedSetting& resolved) {
  const Algorithm algorithm = resolved.setting.algorithm;
  return algorithm_row(algorithm).transform != WeightTransform::None;
}

/// The largest power of two that divides a row, within the rule's `max_hadamard_size`.
int32_t rotation_size(int32_t columns, const TensorConfig& config) {
  double limit = kLargestRotation;
  const auto bound = config.algorithm_params.find("max_hadamard_size");
  if (bound != config.algorithm_params.end() && bound->second >= 1) {
    limit = std::min(limit, bound->second);
  }
  return std::min<int32_t>(columns & -columns, std::bit_floor(static_cast<uint32_t>(limit)));
}

Data rotated(const Data& values, int32_t size) {
  return computed_data(values.size(), size * sizeof(float), kPieceElements * sizeof(float),
                       [values, size](uint64_t offset, MutableByteView into) {
                         values.read(offset, into);
                         kernels::hadamard_transform(as_floats(into), size);
                       });
}

/// What the subgraphs share. A weight that several ops or signatures read is transformed once, so
/// that it is still stored once.
struct Shared {
  struct Scaled {
    std::vector<float> factors;
    BufferIndex buffer{};
  };

  Model& model;
  Statistics& statistics;
  std::vector<Warning>& warnings;
  NameSet names;
  std::map<std::pair<BufferIndex, int32_t>, BufferIndex> rotated_buffers;
  std::map<std::tuple<BufferIndex, size_t, size_t>, Scaled> scaled_buffers;

  /// A recipe applies to many ops alike, so each kind of warning is given once.
  void warn(std::string_view code, std::string message) {
    if (std::ranges::find(warnings, code, &Warning::code) != warnings.end()) return;
    warnings.push_back({std::string(code), std::move(message)});
  }
};

class SubgraphTransformer {
 public:
  SubgraphTransformer(Shared& shared, SubgraphIndex index)
      : shared_(shared), index_(index), inserter_(shared.model, index, shared.names) {}

  IndexedVector<OpIndex, OpIndex> run(IndexedVector<OpIndex, ResolvedSetting>& settings) {
    IndexedVector<OpIndex, Operator> operators;
    IndexedVector<OpIndex, ResolvedSetting> new_settings;
    IndexedVector<OpIndex, OpIndex> origins;
    const auto emit_inserted = [&] {
      for (Operator& op : inserter_.take_ops()) {
        operators.add(std::move(op));
        new_settings.add({});
        origins.add(kInsertedOp);
      }
    };
    for (const OpIndex position : settings.indices()) {
      const OpRef ref{index_, position};
      Operator op = shared_.model[ref];
      if (transforms(settings[position]) && is_eligible(op, settings[position].setting)) {
        transform(ref, op, settings[position].setting);
      }
      // A lookup is undone on its output, a product on its input.
      if (op.code != OpCode::EmbeddingLookup) emit_inserted();
      operators.add(std::move(op));
      new_settings.add(std::move(settings[position]));
      origins.add(position);
      emit_inserted();
    }
    shared_.model.subgraphs[index_].operators = std::move(operators);
    settings = std::move(new_settings);
    return origins;
  }

 private:
  const Tensor& tensor(TensorIndex index) const { return shared_.model[TensorRef{index_, index}]; }

  static TensorIndex& activation_of(Operator& op) {
    return op.code == OpCode::EmbeddingLookup ? op.outputs[0] : op.inputs[0];
  }

  bool is_eligible(Operator& op, const OpSetting& setting) const {
    if (op.input(0) == kNoTensor || op.input(1) == kNoTensor || op.outputs.size() != 1 ||
        activation_of(op) == kNoTensor) {
      return false;
    }
    const Tensor& weight = tensor(op.inputs[1]);
    const Tensor& activation = tensor(activation_of(op));
    if (weight.type != TensorType::Float32 || activation.type != TensorType::Float32 ||
        weight.shape.size() < 2 || weight.sparsity || weight.is_variable) {
      return false;
    }
    const int64_t elements = element_count(weight.shape);
    return elements >= std::max<int64_t>(setting.min_weight_elements, 1) &&
           shared_.model.data_of(weight).size() >= storage_bytes(weight.type, elements) &&
           element_count(activation.shape) % weight.shape.back() == 0;
  }

  Data values_of(TensorIndex weight) const {
    const uint64_t size = storage_bytes(TensorType::Float32, element_count(tensor(weight).shape));
    return shared_.model.data_of(tensor(weight)).slice(0, size);
  }

  void transform(OpRef ref, Operator& op, OpSetting& setting) {
    if (setting.activations) {
      setting.activations.reset();
      shared_.warn(
          "algorithm-keeps-float-activations",
          concat(name_of(setting.algorithm), " works on float activations, so ops such as ",
                 describe(shared_.model, ref), " are quantized dynamically."));
    }
    algorithm_row(setting.algorithm).transform == WeightTransform::ColumnScaling
        ? scale(ref, op, setting)
        : rotate(ref, op, setting);
  }

  void rotate(OpRef ref, Operator& op, const OpSetting& setting) {
    const TensorIndex weight = op.inputs[1];
    const int32_t size = rotation_size(tensor(weight).shape.back(), setting.weights);
    if (size == 1) return;
    const auto [buffer, is_new] =
        shared_.rotated_buffers.try_emplace({tensor(weight).buffer, size});
    if (is_new) buffer->second = shared_.model.buffers.add(rotated(values_of(weight), size));
    op.inputs[1] = inserter_.constant_like(weight, "_rotated", buffer->second);

    const TensorIndex original = activation_of(op);
    const bool wants_custom_op =
        algorithm_row(setting.algorithm).transform == WeightTransform::CustomRotation;
    const bool custom_op = wants_custom_op && inserter_.has_fixed_shape(original);
    if (custom_op != wants_custom_op) {
      shared_.warn(
          "rotation-decomposed",
          concat("The custom rotation op cannot resize its output, so ops with a dynamic ",
                 "shape, such as ", describe(shared_.model, ref), ", are rotated by builtin ops."));
    }
    const auto [entry, is_first] = rotated_activations_.try_emplace({original, size, op.code});
    if (is_first) {
      entry->second = inserter_.activation_like(original, "_rotated");
      auto [from, to] = std::pair(original, entry->second);
      if (op.code == OpCode::EmbeddingLookup) std::swap(from, to);
      custom_op ? inserter_.rotate_with_custom_op(from, to, size)
                : inserter_.rotate_with_builtin_ops(from, to, size);
    }
    activation_of(op) = entry->second;
  }

  void scale(OpRef ref, Operator& op, const OpSetting& setting) {
    const TensorIndex input = op.inputs[0];
    const TensorIndex weight = op.inputs[1];
    const auto columns = static_cast<size_t>(tensor(weight).shape.back());
    const TensorStatistics* seen = shared_.statistics.find(tensor(input).name);
    if (!seen || seen->mu2.empty()) {
      return shared_.warn("oscar-without-moments",
                          concat("OSCAR found no mu2 for the input of ops such as ",
                                 describe(shared_.model, ref), ", so it only clips their weights. ",
                                 "Calibrate with this recipe to have channels scaled too."));
    }
    if (seen->mu2.size() != columns) {
      fail(ErrorKind::BadData, "The mu2 of ", quoted_name(tensor(input).name), " has ",
           seen->mu2.size(), " entries, but ", describe(shared_.model, ref), " reads rows of ",
           columns);
    }
    const auto asked = static_cast<size_t>(weight_format(setting.weights, 0).block_size);
    const size_t block_size = asked > 0 && columns % asked == 0 ? asked : 0;
    const auto [entry, is_new] =
        shared_.scaled_buffers.try_emplace({tensor(weight).buffer, columns, block_size});
    auto& [factors, buffer] = entry->second;
    if (is_new) factors = column_factors(values_of(weight), seen->mu2, block_size);
    if (factors.empty()) return;
    if (is_new) buffer = shared_.model.buffers.add(scale_columns(values_of(weight), factors));

    std::vector<float> multipliers;
    TensorStatistics scaled;
    for (size_t j = 0; j < columns; ++j) {
      multipliers.push_back(1 / factors[j]);
      scaled.mu2.push_back(seen->mu2[j] * multipliers[j] * multipliers[j]);
    }
    op.inputs[0] = inserter_.activation_like(input, "_scaled");
    op.inputs[1] = inserter_.constant_like(weight, "_scaled", buffer);
    inserter_.multiply_rows(input, op.inputs[0], multipliers);
    shared_.statistics.tensors[tensor(op.inputs[0]).name] = std::move(scaled);
  }

  Shared& shared_;
  SubgraphIndex index_;
  OpInserter inserter_;
  std::map<std::tuple<TensorIndex, int32_t, OpCode>, TensorIndex> rotated_activations_;
};

}  // namespace

bool has_weight_transforms(const ResolvedRecipe& settings) {
  return std::ranges::any_of(settings.subgraphs, [](const SubgraphSettings& subgraph) {
    return std::ranges::any_of(subgraph.operators, transforms);
  });
}

OpOrigins transform_weights(Model& model, ResolvedRecipe& settings, Statistics& statistics) {
  Shared shared{model, statistics, settings.warnings, NameSet(model)};
  OpOrigins origins;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    origins.add(SubgraphTransformer(shared, index).run(settings.subgraphs[index].operators));
  }
  return origins;
}

}  // namespace bitpress
