// An attention mask holds minus infinity, or a number nearly as large. In int8 it needs a value
// just low enough for the softmax to give zero.

#include <algorithm>

#include "core/propose/gains/open_graph.h"
#include "core/rules/ops/op_rows.h"

namespace bitpress {
namespace {

/// The mildest value that exporters use to mask.
constexpr float kMaskValue = -1000;
/// e to the minus this, summed over thousands of positions, is below half a code of a softmax.
constexpr float kVanishingGap = 16;
constexpr int kMostMaskOps = 8;
constexpr size_t kLargestMask = size_t{1} << 24;

struct MaskSearch {
  std::vector<Use> constants;
  Range logits;
  std::vector<std::pair<TensorIndex, TensorIndex>> sums;  ///< Each with its term of logits.
};

bool carries_masks(OpCode code) {
  using enum OpCode;
  return (only_moves(code) && op_row(code)->data_input == 0) || code == Add || code == Mul ||
         code == Select || code == SelectV2;
}

bool holds_mask(const GraphEditor& graph, TensorIndex tensor) {
  const std::vector<float> values = graph.small_constant(tensor, kLargestMask);
  return !values.empty() && std::ranges::min(values) <= kMaskValue && std::ranges::max(values) <= 0;
}

/// Whether a mask reaches the tensor. Notes its constants, and the range of all else that does.
bool find_masks(const Opening& opening, TensorIndex tensor, int ops_left, MaskSearch& search) {
  const GraphEditor& graph = opening.graph;
  const Operator* op = graph.producer(tensor);
  if (!op || ops_left == 0 || !carries_masks(op->code)) return false;
  bool is_masked = false;
  Range others;
  TensorIndex other = kNoTensor;
  for (int position = 0; position < op->inputs.size(); ++position) {
    const TensorIndex input = op->inputs[position];
    if (input == kNoTensor || graph.tensor(input).type != TensorType::Float32) continue;
    if (holds_mask(graph, input)) {
      search.constants.push_back({graph.writer(tensor), position});
      is_masked = true;
    } else if (op->code != OpCode::Mul && find_masks(opening, input, ops_left - 1, search)) {
      is_masked = true;
    } else {
      others.include(opening.range_of(input));
      other = input;
    }
  }
  if (is_masked) search.logits.include(others);
  if (is_masked && op->code == OpCode::Add && other != kNoTensor) {
    search.sums.emplace_back(tensor, other);
  }
  return is_masked;
}

}  // namespace

bool bound_masks(Opening& opening) {
  GraphEditor& graph = opening.graph;
  // One mask often serves every layer, and must be low enough for all.
  std::vector<Use> uses;
  float depth = 0;
  for (const OpIndex index : graph.subgraph().operators.indices()) {
    const Operator& op = graph.subgraph().operators[index];
    MaskSearch search;
    if (op.code != OpCode::Softmax || !opening.is_int8(index) || !(op.options.real("beta") > 0) ||
        !find_masks(opening, op.input(0), kMostMaskOps, search) || search.logits.empty()) {
      continue;
    }
    uses.append_range(search.constants);
    if (search.sums.size() == 1) {
      opening.result.masked_logits[{graph.index(), search.sums[0].first}] = search.sums[0].second;
    }
    depth = std::max(
        depth, search.logits.max - search.logits.min + kVanishingGap / op.options.real("beta"));
  }
  if (uses.empty() || depth >= -kMaskValue) return false;

  std::map<TensorIndex, TensorIndex> bounded;
  for (const Use use : uses) {
    const TensorIndex mask = graph.subgraph().operators[use.op].inputs[use.position];
    if (!holds_mask(graph, mask)) continue;
    if (!bounded.contains(mask)) {
      std::vector<float> values = graph.small_constant(mask, kLargestMask);
      for (float& value : values) value = std::max(value, -depth);
      bounded[mask] = graph.constant(mask, graph.tensor(mask).shape, values);
    }
    graph.set_input(use, bounded[mask]);
  }
  return true;
}

}  // namespace bitpress
