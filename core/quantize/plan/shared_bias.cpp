// A stored bias has its layer's input scale in it. An unrolled recurrent layer would thus get one
// copy for each time step, and with their scales those can outweigh the weights.

#include <algorithm>

#include "core/quantize/plan/planning.h"

namespace bitpress {
namespace {

/// A code and a scale, for each channel.
constexpr int64_t kBiasBytes = 8;

/// Sharing costs each input at most one bit, and is done where copies add a quarter to the weights.
constexpr float kMostWidening = 2;
constexpr int64_t kWeightsPerCopyByte = 4;

struct BiasReader {
  TensorRef source;  ///< The tensor whose range sets the scale of the layer's input.
  Range range;
};

float width_of(Range range) { return std::max(range.max, 0.0F) - std::min(range.min, 0.0F); }

void share_ranges(Planning& planning, const std::vector<OpRef>& ops) {
  std::vector<BiasReader> readers;
  for (const OpRef op : ops) {
    const TensorRef source = planning.range_source(op, op_row(planning.model[op].code)->data_input);
    const TensorStatistics* seen = planning.ranges.statistics(source);
    if (seen == nullptr || !seen->pinned)
      readers.push_back(
          {source, planning.ranges.chosen(source, *planning.setting(op).activations)});
  }
  std::ranges::stable_sort(readers, std::greater(),
                           [](const BiasReader& reader) { return width_of(reader.range); });
  for (auto first = readers.begin(); first != readers.end();) {
    Range shared = first->range;
    auto end = first + 1;
    for (; end != readers.end(); ++end) {
      Range wider = shared;
      wider.include(end->range);
      if (width_of(wider) > kMostWidening * width_of(end->range)) break;
      shared = wider;
    }
    for (; first != end; ++first) planning.ranges.settle(first->source, shared);
  }
}

}  // namespace

void share_bias_ranges(Planning& planning) {
  std::map<std::tuple<BufferIndex, BufferIndex, OpPrecision>, std::vector<OpRef>> layers;
  const auto operand = [&](OpRef ref, int8_t WeightRow::* position) {
    const Operator& op = planning.model[ref];
    const TensorIndex tensor = op.input(op_row(op.code)->weights.*position);
    return tensor == kNoTensor ? nullptr : &planning.model[TensorRef{ref.subgraph, tensor}];
  };
  for (const OpRef ref : planning.all_ops()) {
    const OpPlan& form = planning.plan[ref];
    if (!form.is_static() || !form.weights || operand(ref, &WeightRow::bias) == nullptr) continue;
    layers[{operand(ref, &WeightRow::input)->buffer, operand(ref, &WeightRow::bias)->buffer,
            form.precision}]
        .push_back(ref);
  }
  for (const auto& [key, ops] : layers) {
    const int64_t copy_bytes = static_cast<int64_t>(ops.size() - 1) * kBiasBytes *
                               element_count(operand(ops[0], &WeightRow::bias)->shape);
    if (copy_bytes * kWeightsPerCopyByte > element_count(operand(ops[0], &WeightRow::input)->shape))
      share_ranges(planning, ops);
  }
}

}  // namespace bitpress
