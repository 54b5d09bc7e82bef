// LayerNorm and RMSNorm in a form that gains pass, and whose statistic survives 8 bits.

#include <algorithm>
#include <cmath>

#include "core/propose/gains/channel_flow.h"
#include "core/propose/gains/norm_match.h"
#include "core/propose/gains/open_graph.h"

namespace bitpress {
namespace {

/// Past this ratio between the variances of two rows, the smaller has too few codes.
constexpr double kWidestVariances = 24;
/// Past this ratio of the largest value to the least deviation, rounding inflates the variance.
constexpr double kWidestValues = 80;
/// Of the largest variance: what the first of two passes adds to stay clear of zero.
constexpr double kFirstPassOffset = 1.0 / 50;
/// An epsilon this small beside every variance is left out. Only then can there be two passes.
constexpr double kNegligibleEpsilon = 1e-2;

bool is_weighted_layer(const GraphEditor& graph, const Operator& op) {
  return (op.code == OpCode::FullyConnected || op.code == OpCode::Conv2D ||
          op.code == OpCode::DepthwiseConv2D) &&
         op.input(1) != kNoTensor && graph.is_constant(op.input(1));
}

class NormOpener {
 public:
  NormOpener(Opening& opening, const std::vector<Norm>& norms)
      : opening_(opening), graph_(opening.graph) {
    for (const Norm& norm : norms) {
      for (const Norm::Result& result : norm.results) takes_gains_.insert(result.tensor);
    }
  }

  void open(const Norm& norm) {
    const TensorIndex x = with_gains(norm.input);
    const Norm::Result& first = norm.results.front();
    graph_.replace(graph_.writer(first.tensor));
    const TensorIndex normalized =
        is_plain(first) ? first.tensor : graph_.like(first.tensor, "normalized");
    normalize(norm, norm.is_centered ? centered(x) : x, normalized);
    for (const Norm::Result& result : norm.results) {
      if (result.tensor == normalized) continue;
      graph_.replace(graph_.writer(result.tensor));
      graph_.scale_channels(normalized, result.tensor, result.factors, result.offsets);
    }
  }

 private:
  /// Whether the result is the normalized value itself, and only layers read it.
  bool is_plain(const Norm::Result& result) const {
    return result.factors.size() == 1 && std::abs(result.factors[0] - 1) < 1e-6F &&
           result.offsets == std::vector<float>{0} &&
           !is_output(graph_.subgraph(), result.tensor) &&
           std::ranges::all_of(
               graph_.readers(result.tensor),
               [&](const Use& use) {
                 return is_weighted_layer(graph_, graph_.subgraph().operators[use.op]);
               });
  }

  bool reads_own_table(const Operator& op) const {
    const TensorIndex table = looked_up_table(graph_.model(), graph_.index(), op);
    return table != kNoTensor && graph_.readers(table).size() == 1;
  }

  /// Follows the residual stream up, and gives it a copy of each term that cannot take a gain.
  TensorIndex with_gains(TensorIndex tensor) {
    if (const auto copy = copies_.find(tensor); copy != copies_.end()) return copy->second;
    if (takes_gains_.contains(tensor)) return tensor;
    if (graph_.is_constant(tensor)) return tensor;
    const Operator* op = graph_.producer(tensor);
    const auto is_term = [&](size_t position) {
      const TensorIndex input = op->input(position);
      return input != kNoTensor && (graph_.has_channels(input) || graph_.is_constant(input)) &&
             !graph_.tensor(input).shape.empty() &&
             graph_.tensor(input).shape.back() == graph_.tensor(tensor).shape.back();
    };
    int terms = 0;
    if (op && (op->code == OpCode::Add || op->code == OpCode::Sub) && is_term(0) && is_term(1)) {
      terms = 2;
    } else if (op && op->code == OpCode::Reshape && is_term(0)) {
      terms = 1;
    } else if (!op || !(is_weighted_layer(graph_, *op) || reads_own_table(*op))) {
      graph_.insert_after(graph_.writer(tensor));
      const TensorIndex copy = graph_.scale_channels(tensor, graph_.like(tensor, "gained"));
      takes_gains_.insert(copy);
      return copies_[tensor] = copy;
    }
    takes_gains_.insert(tensor);
    for (int position = 0; position < terms; ++position) {
      graph_.set_input({graph_.writer(tensor), position}, with_gains(op->input(position)));
    }
    return tensor;
  }

  /// Both steps of the mean are layers, so that they take the gains.
  TensorIndex centered(TensorIndex x) {
    const auto channels = static_cast<float>(graph_.tensor(x).shape.back());
    const TensorIndex mean = graph_.uniform_layer(x, 1 / channels, graph_.like(x, "mean", 1));
    const TensorIndex means = graph_.uniform_layer(mean, 1, graph_.like(x, "means"));
    return graph_.binary(OpCode::Sub, x, means, graph_.like(x, "centered"));
  }

  /// x / sqrt(mean square + offset). A product of each row with itself sums in 32 bits, where
  /// squares in int8 would round all but the largest to zero.
  TensorIndex divide_by_root(TensorIndex x, TensorIndex carrier, double offset, TensorIndex to) {
    const auto channels = static_cast<float>(graph_.tensor(x).shape.back());
    const TensorIndex copy =
        graph_.scale_channels(x, graph_.like(x, "copy"), {1 / std::sqrt(channels)});
    const TensorIndex rows = graph_.as_rows(copy, 3, 0);
    TensorIndex variance =
        graph_.binary(OpCode::BatchMatmul, rows, rows, graph_.like(rows, "variance", 1));
    if (offset > 0) {
      variance = graph_.binary(OpCode::Add, variance,
                               graph_.constant(x, {1}, {static_cast<float>(offset)}),
                               graph_.like(variance, "offset"));
    }
    const TensorIndex inverse =
        graph_.unary(OpCode::Rsqrt, variance, graph_.like(variance, "root"));
    return graph_.binary(OpCode::Mul, carrier,
                         graph_.reshape(inverse, graph_.like(x, "inverse", 1)), to);
  }

  /// A norm ignores its input's size. So where rows differ too much for 8 bits, a rough pass first
  /// brings them together, and need not be exact.
  void normalize(const Norm& norm, TensorIndex x, TensorIndex to) {
    const Range variances = opening_.range_of(norm.variance);
    const Range values = opening_.range_of(norm.input);
    const double least = variances.min / norm.variance_unit;
    const double most = variances.max / norm.variance_unit;
    const bool is_wide = most > kWidestVariances * least ||
                         std::max(-values.min, values.max) > kWidestValues * std::sqrt(least);
    const bool needs_epsilon = norm.epsilon > kNegligibleEpsilon * least;
    if (!is_wide || needs_epsilon) {
      divide_by_root(x, x, needs_epsilon ? norm.epsilon : 0, to);
      return;
    }
    const double offset = most * kFirstPassOffset;
    const TensorIndex rough = divide_by_root(x, x, offset, graph_.like(x, "rough"));
    // The gains that suit the stream's outliers would ruin the next layer's weights.
    const TensorIndex carrier = graph_.scale_channels(rough, graph_.like(rough, "gained"));
    divide_by_root(rough, carrier, 0, to);
  }

  Opening& opening_;
  GraphEditor& graph_;
  std::set<TensorIndex> takes_gains_;
  std::map<TensorIndex, TensorIndex> copies_;
};

}  // namespace

bool open_norms(Opening& opening) {
  std::vector<Norm> norms;
  std::set<TensorIndex> results;
  for (const OpIndex op : opening.graph.subgraph().operators.indices()) {
    std::optional<Norm> norm = norm_rooted_at(opening.graph, op);
    if (!norm || opening.range_of(norm->variance).empty()) continue;
    const auto can_replace = [&](const Norm::Result& result) {
      const Operator& writer = *opening.graph.producer(result.tensor);
      // DIV and POW have no sound int8 form, so no recipe gives them one.
      return (opening.is_int8(opening.graph.writer(result.tensor)) ||
              (writer.code == OpCode::Div &&
               opening.is_int8(opening.graph.writer(norm->variance)))) &&
             results.insert(result.tensor).second;
    };
    if (std::ranges::all_of(norm->results, can_replace)) norms.push_back(std::move(*norm));
  }
  NormOpener opener(opening, norms);
  for (const Norm& norm : norms) opener.open(norm);
  return !norms.empty();
}

}  // namespace bitpress
