#include "core/propose/language/rotation.h"

#include <algorithm>
#include <set>

#include "core/format/model/edit.h"
#include "core/propose/language/residual_stream.h"
#include "core/propose/language/weight_views.h"
#include "core/propose/search/op_settings.h"
#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

/// What a weight buffer is to the stream, in all signatures together.
struct Role {
  size_t lookups = 0;
  size_t writes = 0;
  size_t reads = 0;
  std::set<std::vector<float>> gains;  ///< Before its readers.
};

/// The layer that is to run before `op`, on the tensor that `op` and any later ones read.
struct Addition {
  TensorIndex input{};
  OpIndex op{};
  BufferIndex weights{};
};

Data diagonal_matrix(const std::vector<float>& diagonal) {
  std::vector<float> matrix(diagonal.size() * diagonal.size());
  for (size_t at = 0; at < diagonal.size(); ++at) matrix[at * (diagonal.size() + 1)] = diagonal[at];
  return Data::copy_of(bytes_of(matrix));
}

class Rotator {
 public:
  Rotator(const Model& model, std::vector<SignatureGraph> graphs,
          std::vector<ResidualStream> streams)
      : model_(model),
        graphs_(std::move(graphs)),
        streams_(std::move(streams)),
        ones_(streams_.front().width, 1),
        no_gains_(model_.buffers.add(Data::copy_of(bytes_of(ones_)))),
        rotation_(ones_.size()),
        names_(model) {
    for (size_t at = 0; at < graphs_.size(); ++at) note_roles(graphs_[at], streams_[at]);
  }

  bool can_rotate() const {
    const std::map<BufferIndex, size_t> uses = buffer_uses(graphs_);
    const auto is_clear = [&](const auto& entry) {
      const Role& role = entry.second;
      return role.lookups + role.writes + role.reads == uses.at(entry.first) &&
             role.gains.size() <= 1 && (role.writes == 0 || role.writes == uses.at(entry.first));
    };
    for (size_t at = 0; at < graphs_.size(); ++at) {
      if (streams_[at].width != ones_.size()) return false;
      for (const auto& [layer, gains] : streams_[at].readers) {
        const SignatureGraph& graph = graphs_[at];
        // The added layer stands before an op of the signature itself.
        if (is_tied(graph.layer_weights(layer)) &&
            model_[OpRef{graph.index(), graph.sources[layer]}].code != OpCode::FullyConnected) {
          return false;
        }
      }
    }
    return std::ranges::all_of(roles_, is_clear);
  }

  /// Gives the layers that it added.
  std::vector<OpRef> rotate() {
    for (const auto& [buffer, role] : roles_) rotate_weights(buffer, role);
    for (size_t at = 0; at < graphs_.size(); ++at) rotate_signature(graphs_[at], streams_[at]);
    return std::move(added_);
  }

  Model finish() && { return std::move(model_); }

 private:
  bool is_tied(BufferIndex buffer) const { return roles_.at(buffer).lookups > 0; }

  std::vector<float> values_of(const SignatureGraph& graph, ConstantUse use) const {
    return graph.model.data_of(graph[use.tensor]).to_vector<float>();
  }

  void note_roles(const SignatureGraph& graph, const ResidualStream& stream) {
    for (const OpIndex op : stream.lookups) ++roles_[graph.table(op)].lookups;
    for (const OpIndex op : stream.writers) ++roles_[graph.layer_weights(op)].writes;
    for (const auto& [layer, gains] : stream.readers) {
      Role& role = roles_[graph.layer_weights(layer)];
      ++role.reads;
      role.gains.insert(gains ? values_of(graph, *gains) : ones_);
    }
  }

  void rotate_weights(BufferIndex buffer, const Role& role) {
    Data& weights = model_.buffers[buffer];
    if (role.writes > 0) {
      weights = rotation_.of_columns(weights);
      return;
    }
    if (role.lookups == 0) {
      weights = with_changed_rows(weights, ones_.size(),
                                  [gains = *role.gains.begin()](size_t, std::span<float> row) {
                                    for (size_t at = 0; at < row.size(); ++at) row[at] *= gains[at];
                                  });
    }
    weights = rotation_.of_rows(weights);
  }

  /// R' M R for a tied head's gains M, or R' for the input. Signatures share it.
  BufferIndex added_weights(BufferIndex tied) {
    const auto [entry, is_new] = added_weights_.try_emplace(tied);
    if (!is_new) return entry->second;
    const Data matrix = tied == kEmptyBuffer
                            ? diagonal_matrix(ones_)
                            : rotation_.of_rows(diagonal_matrix(*roles_.at(tied).gains.begin()));
    return entry->second = model_.buffers.add(
               Data::copy_of(rotation_.of_columns(matrix).load()->as<uint8_t>()));
  }

  void rotate_signature(const SignatureGraph& graph, const ResidualStream& stream) {
    for (const OpIndex op : stream.writers) {
      if (const auto bias = graph.channel_constant(op, 2))
        set_constant(
            model_, *bias,
            model_.buffers.add(rotation_.of_rows(graph.model.data_of(graph[bias->tensor]))));
    }
    std::vector<Addition> additions;
    if (stream.input != kNoTensor)
      additions.push_back({stream.input, {}, added_weights(kEmptyBuffer)});
    std::set<std::pair<OpRef, TensorIndex>> reset;
    for (const auto& [layer, gains] : stream.readers) {
      if (gains && reset.emplace(gains->op, gains->tensor).second)
        set_constant(model_, *gains, no_gains_);
      const BufferIndex weights = graph.layer_weights(layer);
      if (is_tied(weights))
        additions.push_back({graph[layer].inputs[0], graph.sources[layer], added_weights(weights)});
    }
    std::ranges::sort(additions, {}, &Addition::op);
    for (size_t count = 0; count < additions.size(); ++count) {
      const OpIndex place{static_cast<int32_t>(additions[count].op) + static_cast<int32_t>(count)};
      add_layer({graph.index(), place}, additions[count], additions[count].input == stream.input);
    }
  }

  void add_layer(OpRef place, const Addition& addition, bool serves_all) {
    Subgraph& subgraph = model_.subgraphs[place.subgraph];
    const auto width = static_cast<int32_t>(ones_.size());
    Tensor rotated = subgraph.tensors[addition.input];
    rotated.name = names_.claim("rotation/output");
    Operator layer{.code = OpCode::FullyConnected,
                   .inputs = {addition.input,
                              subgraph.tensors.add({.name = names_.claim("rotation/weights"),
                                                    .shape = {width, width},
                                                    .buffer = addition.weights}),
                              kNoTensor},
                   .outputs = {subgraph.tensors.add(std::move(rotated))},
                   .options = {.table = "FullyConnectedOptions"}};
    layer.options.set("keep_num_dims", int64_t{1});
    layer.version = required_version(subgraph, layer);
    for (const OpIndex op : subgraph.operators.indices()) {
      if (serves_all || op == place.op)
        std::ranges::replace(subgraph.operators[op].inputs, addition.input, layer.outputs[0]);
    }
    subgraph.operators.insert(subgraph.operators.begin() + static_cast<int32_t>(place.op), layer);
    added_.push_back(place);
  }

  Model model_;
  std::vector<SignatureGraph> graphs_;
  std::vector<ResidualStream> streams_;
  std::vector<float> ones_;
  BufferIndex no_gains_;
  Rotation rotation_;
  NameSet names_;
  std::map<BufferIndex, Role> roles_;
  std::map<BufferIndex, BufferIndex> added_weights_;
  std::vector<OpRef> added_;
};

}  // namespace

std::optional<Candidate> with_rotated_stream(const Candidate& candidate) {
  std::vector<SignatureGraph> graphs = signature_graphs(candidate.model);
  std::vector<ResidualStream> streams;
  for (const SignatureGraph& graph : graphs) {
    std::optional<ResidualStream> stream = find_residual_stream(graph);
    if (!stream) return std::nullopt;
    streams.push_back(std::move(*stream));
  }
  Rotator rotator(candidate.model, std::move(graphs), std::move(streams));
  if (!rotator.can_rotate()) return std::nullopt;
  const std::vector<OpRef> added = rotator.rotate();
  Candidate rotated{std::move(rotator).finish()};
  const ResolvedRecipe base = resolve_recipe(candidate.recipe, rotated.model);
  ResolvedRecipe wanted = base;
  // A large diagonal among small entries does not survive one scale a row.
  for (const OpRef op : added) wanted[op].setting = float16_setting();
  rotated.recipe = recipe_with_exceptions(rotated.model, candidate.recipe, base, wanted);
  return rotated;
}

}  // namespace bitpress
