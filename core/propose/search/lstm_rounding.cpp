#include "core/propose/search/lstm_rounding.h"

#include <algorithm>
#include <cmath>

#include "core/base/tasks.h"
#include "core/fit/layers.h"
#include "core/fit/rounding.h"
#include "core/format/model/decode.h"
#include "core/run/calibrate/finite.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/lstm_operands.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

constexpr size_t kLstmShards = 8;
constexpr size_t kMostLstmColumns = 2048;
constexpr CodeLimits kLstmCodes{-127, 127};

using MomentsByTensor = std::map<TensorRef, Moments>;

class RowObserver final : public Observer {
 public:
  explicit RowObserver(MomentsByTensor zeros) : sums(std::move(zeros)) {}

  void on_value(TensorRef ref, const Value& value) override {
    const auto found = sums.find(ref);
    if (found != sums.end() && value.elements % found->second.columns() == 0) {
      found->second.add(value.as<float>());
    }
  }

  MomentsByTensor sums;
};

MomentsByTensor measured(const Model& model, const MomentsByTensor& zeros,
                         std::span<const Sample> samples) {
  const auto run_shard = [&](size_t shard) {
    Interpreter interpreter(model);
    RowObserver observer(zeros);
    interpreter.set_observer(&observer);
    for (size_t sample = shard; sample < samples.size(); sample += kLstmShards) {
      interpreter.reset_state();
      feed_finite(interpreter, samples[sample]);
      interpreter.invoke(samples[sample].subgraph);
    }
    return std::move(observer.sums);
  };
  uint64_t gram_bytes = 0;
  for (const auto& [ref, moments] : zeros) gram_bytes += bytes_of(moments.gram).size();
  MomentsByTensor all;
  run_tasks(kLstmShards, run_shard,
            [&](size_t, auto sums) {
              for (auto& [ref, moments] : sums) all[ref].merge(std::move(moments));
            },
            {.thread_bytes = run_bytes(model), .result_bytes = gram_bytes});
  return all;
}

void round_gate(Model& model, TensorRef weights, const Moments& inputs) {
  std::vector<float> values = real_values(model, weights);
  float& peak = *std::ranges::max_element(values, {}, [](float value) { return std::abs(value); });
  const float largest = peak;
  const std::vector<float> scale{std::abs(largest) / static_cast<float>(kLstmCodes.highest)};
  if (!std::isnormal(scale[0]) || inputs.rows == 0 || !inputs.is_finite()) return;
  const auto codes =
      Rounder(inputs, kUsualDamping).round(values, {&scale, 1}, {}, kLstmCodes).codes;
  for (size_t at = 0; at < values.size(); ++at)
    values[at] = static_cast<float>(codes[at]) * scale[0];
  // The planner takes its scale from this one.
  peak = largest;
  replace_constant(model, weights, values);
}

}  // namespace

bool round_lstm_weights(Model& model, const ResolvedRecipe& settings, const Plan& plan,
                        std::span<const Sample> samples) {
  std::map<TensorRef, int> uses = use_counts(model);
  std::map<TensorRef, TensorRef> inputs_by_weights;
  MomentsByTensor zeros;
  const auto note = [&](TensorRef weights, TensorRef rows) {
    if (weights.tensor == kNoTensor || uses[weights] > 1 || model[weights].shape.size() != 2 ||
        element_count(model[weights].shape) == 0) {
      return;
    }
    const size_t columns = model[weights].shape[1];
    if (columns > kMostLstmColumns || model[rows].shape.empty() ||
        model[rows].shape.back() != columns)
      return;
    inputs_by_weights[weights] = rows;
    zeros[rows] = Moments::zero({.columns = columns, .gram = true});
  };
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const OpIndex index : model.subgraphs[subgraph].operators.indices()) {
      const OpRef ref{subgraph, index};
      const Operator& op = model[ref];
      if (op.code != OpCode::UnidirectionalSequenceLstm || !plan[ref].is_static() ||
          algorithm_row(settings[ref].setting.algorithm).keeps_values()) {
        continue;
      }
      for (const lstm::Gate gate : lstm::kGates) {
        note({subgraph, op.input(lstm::kInputWeights + gate)}, {subgraph, op.input(0)});
        // Each step's output is the next step's state.
        note({subgraph, op.input(lstm::kRecurrentWeights + gate)}, {subgraph, op.outputs[0]});
      }
    }
  }
  if (zeros.empty()) return false;
  const MomentsByTensor moments = measured(model, zeros, samples);
  for (const auto& [weights, rows] : inputs_by_weights)
    round_gate(model, weights, moments.at(rows));
  return true;
}

}  // namespace bitpress
