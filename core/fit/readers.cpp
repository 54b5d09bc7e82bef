#include "core/fit/readers.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/fit/layer_fit.h"

namespace bitpress {
namespace {

struct Found {
  WeightReaders readers;
  bool is_wanted = false;
  bool must_stay = false;
};

bool is_same_matrix(const Layer& a, const Layer& b) {
  return std::tie(a.rows, a.taps, a.depth, a.groups, a.is_depthwise) ==
         std::tie(b.rows, b.taps, b.depth, b.groups, b.is_depthwise);
}

void add_reader(WeightReaders& readers, const Model& model, const OpPlan& form, OpRef op,
                TensorRef weights) {
  if (!std::ranges::contains(readers.tensors, weights)) readers.tensors.push_back(weights);
  readers.scale_floors.resize(std::max(readers.scale_floors.size(), form.scale_floors.size()));
  for (size_t index = 0; index < form.scale_floors.size(); ++index) {
    readers.scale_floors[index] = std::max(readers.scale_floors[index], form.scale_floors[index]);
  }
  // A bias that is computed does not keep the weights from being fitted.
  std::optional<Layer> layer = layer_at(model, op);
  if (!layer) layer = matrix_at(model, op);
  if (layer && layer->weights == weights && model[layer->input].type == TensorType::Float32 &&
      can_fit(*layer, readers.format) &&
      (readers.layers.empty() || is_same_matrix(*layer, readers.layers.front()))) {
    readers.layers.push_back(*layer);
  } else {
    readers.has_other_readers = true;
  }
}

/// Where the first of its subgraphs is done with it.
OpRef last_use(const WeightReaders& readers) {
  OpRef last = readers.layers.front().op;
  for (const Layer& layer : readers.layers) {
    if (layer.op.subgraph == last.subgraph) last = layer.op;
  }
  return last;
}

}  // namespace

std::vector<WeightReaders> find_weights(
    const Model& model, const ResolvedRecipe& settings, const Plan& plan,
    const std::function<bool(OpRef op, TensorRef weights)>& wants) {
  std::map<std::tuple<BufferIndex, Shape, TensorRef>, std::vector<Found>> by_buffer;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
      const OpRef op{subgraph, index};
      const OpPlan& form = plan[op];
      if (!form.weights) continue;
      const WeightFormat& format = *form.weights;
      const TensorRef weights{subgraph, model[op].input(form.weights_input)};
      const Tensor& tensor = model[weights];
      const bool is_small = model.data_of(tensor).size() < kSharedOnPurposeBytes;
      auto& formats = by_buffer[{tensor.buffer, tensor.shape, is_small ? weights : TensorRef{}}];
      const auto known =
          std::ranges::find(formats, format, [](const Found& one) { return one.readers.format; });
      Found& found = known != formats.end() ? *known : formats.emplace_back(WeightReaders{format});
      add_reader(found.readers, model, form, op, weights);
      found.is_wanted |= wants(op, weights);
      found.must_stay |=
          algorithm_row(settings[op].setting.algorithm).keeps_values() || tensor.sparsity;
    }
  }
  std::vector<WeightReaders> all;
  // The planner takes one choice for a tensor.
  std::set<TensorRef> taken;
  for (auto& [key, formats] : by_buffer) {
    for (auto& [readers, is_wanted, must_stay] : formats) {
      if (!is_wanted || must_stay || readers.layers.empty()) continue;
      std::erase_if(readers.tensors,
                    [&](TensorRef tensor) { return !taken.insert(tensor).second; });
      if (!readers.tensors.empty()) all.push_back(std::move(readers));
    }
  }
  std::ranges::sort(all, {}, last_use);
  return all;
}

}  // namespace bitpress
