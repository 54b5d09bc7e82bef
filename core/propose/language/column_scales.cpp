#include "core/propose/language/column_scales.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/propose/language/signature_graph.h"
#include "core/propose/language/weight_views.h"
#include "core/quantize/weights/groups.h"

namespace bitpress {
namespace {

/// Keeps a dead or a dominant channel from taking a block's scale out of float16.
constexpr float kLargestColumnScale = 16;
/// As many rows of each matrix show how large its columns are.
constexpr size_t kMeasuredRows = 2048;

/// An input of some layers, and what can scale its channels for nothing.
struct ScaledInput {
  std::vector<BufferIndex> readers;
  std::optional<ConstantUse> constant;  ///< Gains, or the bias of `rows`.
  BufferIndex rows = kEmptyBuffer;
};

/// The layer that writes these rows for one reader alone.
OpIndex sole_source(const SignatureGraph& graph, TensorIndex rows) {
  while (rows != kNoTensor && graph.readers(rows).size() == 1 &&
         !is_output(graph.subgraph(), rows)) {
    const OpIndex writer = graph.writer(rows);
    if (writer == kNoOp || graph.layer_weights(writer) != kEmptyBuffer) return writer;
    rows = graph.rows_passed_by(writer);
  }
  return kNoOp;
}

std::optional<ScaledInput> scaled_input_at(const SignatureGraph& graph, OpIndex index) {
  const Operator& op = graph[index];
  if (op.code != OpCode::Mul || op.outputs.size() != 1 ||
      op.options.activation() != Activation::None)
    return std::nullopt;
  ScaledInput input{.constant = graph.gains_of(index)};
  for (const OpIndex layer : graph.layers_behind(op.outputs[0]))
    input.readers.push_back(graph.layer_weights(layer));
  if (input.readers.empty()) return std::nullopt;
  if (input.constant) return input;
  for (const TensorIndex factor : op.inputs) {
    const OpIndex source = sole_source(graph, factor);
    if (source == kNoOp || graph.width(factor) != graph.width(op.outputs[0])) continue;
    return ScaledInput{input.readers, graph.channel_constant(source, 2),
                       graph.layer_weights(source)};
  }
  return std::nullopt;
}

/// Each group is one input as the signatures have it. Its weights serve nothing else.
std::vector<std::vector<ScaledInput>> find_scaled_inputs(const Model& model) {
  const std::vector<SignatureGraph> graphs = signature_graphs(model);
  std::vector<ScaledInput> inputs;
  for (const SignatureGraph& graph : graphs) {
    for (const OpIndex op : graph.subgraph().operators.indices()) {
      if (auto input = scaled_input_at(graph, op)) inputs.push_back(std::move(*input));
    }
  }
  // Prefill lacks some readers of its last block, so the input with the most leads its group.
  std::ranges::stable_sort(inputs, std::greater(),
                           [](const ScaledInput& input) { return input.readers.size(); });
  std::vector<std::vector<ScaledInput>> groups;
  for (ScaledInput& input : inputs) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<ScaledInput>& known) {
      return known.front().rows == input.rows &&
             std::ranges::all_of(input.readers, [&](BufferIndex reader) {
               return std::ranges::contains(known.front().readers, reader);
             });
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(input));
  }
  const std::map<BufferIndex, size_t> uses = buffer_uses(graphs);
  std::erase_if(groups, [&](const std::vector<ScaledInput>& group) {
    std::map<BufferIndex, size_t> own;
    for (const ScaledInput& input : group) {
      for (const BufferIndex reader : input.readers) ++own[reader];
      if (input.rows != kEmptyBuffer) ++own[input.rows];
    }
    return std::ranges::any_of(
        own, [&](const auto& entry) { return entry.second != uses.at(entry.first); });
  });
  return groups;
}

/// A block's step follows its largest columns, and every column pays for it by its cost. The sum is
/// least where each scale is the fourth root of the column's cost over its mean square.
std::vector<float> best_scales(const Model& model, std::span<const BufferIndex> readers,
                               const std::vector<float>& costs) {
  std::vector<double> squares(costs.size(), 1e-12);
  std::vector<float> rows;
  for (const BufferIndex reader : readers) {
    const Data& weights = model.buffers[reader];
    rows.resize(std::min<uint64_t>(weights.size() / sizeof(float), kMeasuredRows * costs.size()));
    weights.read(0, writable_bytes(rows));
    for (size_t first = 0; first < rows.size(); first += costs.size()) {
      const float* row = &rows[first];
      const double power = std::inner_product(row, row + costs.size(), row, 1e-30);
      for (size_t at = 0; at < costs.size(); ++at) squares[at] += row[at] * row[at] / power;
    }
  }
  std::vector<double> logarithms;
  for (size_t at = 0; at < costs.size(); ++at)
    logarithms.push_back(std::log(costs[at] / squares[at]) / 4);
  const double mean =
      std::ranges::fold_left(logarithms, 0.0, std::plus()) / static_cast<double>(costs.size());
  std::vector<float> scales;
  for (const double logarithm : logarithms) {
    const auto scale = static_cast<float>(std::exp(logarithm - mean));
    scales.push_back(
        std::isnan(scale) ? 1 : std::clamp(scale, 1 / kLargestColumnScale, kLargestColumnScale));
  }
  return scales;
}

void apply_scales(Model& model, std::span<const ScaledInput> group,
                  const std::vector<float>& scales) {
  for (const BufferIndex reader : group.front().readers) {
    model.buffers[reader] = with_changed_rows(model.buffers[reader], scales.size(),
                                              [scales](size_t, std::span<float> row) {
                                                for (size_t at = 0; at < row.size(); ++at)
                                                  row[at] *= scales[at];
                                              });
  }
  if (const BufferIndex rows = group.front().rows; rows != kEmptyBuffer) {
    const auto columns =
        static_cast<size_t>(model.buffers[rows].size() / sizeof(float) / scales.size());
    model.buffers[rows] =
        with_changed_rows(model.buffers[rows], columns, [scales](size_t at, std::span<float> row) {
          const float inverse = 1 / scales[at];
          for (float& value : row) value *= inverse;
        });
  }
  // Signatures that shared a constant go on sharing one.
  std::map<std::vector<float>, BufferIndex> stored;
  for (const ScaledInput& input : group) {
    if (!input.constant) continue;
    std::vector<float> values =
        model.data_of(model[TensorRef{input.constant->op.subgraph, input.constant->tensor}])
            .to_vector<float>();
    for (size_t at = 0; at < values.size(); ++at) values[at] /= scales[at];
    const auto [entry, is_new] = stored.try_emplace(values);
    if (is_new) entry->second = model.buffers.add(Data::copy_of(bytes_of(values)));
    set_constant(model, *input.constant, entry->second);
  }
}

}  // namespace

std::optional<Model> with_scaled_columns(const Model& model, const ColumnCosts& costs) {
  std::optional<Model> scaled;
  for (const std::vector<ScaledInput>& group : find_scaled_inputs(model)) {
    const std::vector<BufferIndex>& readers = group.front().readers;
    const auto measured = costs.find(readers.front());
    if (measured == costs.end()) continue;
    if (!scaled) scaled = model;
    apply_scales(*scaled, group, best_scales(model, readers, measured->second));
  }
  return scaled;
}

}  // namespace bitpress
