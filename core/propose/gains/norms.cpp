// LayerNorm, RMSNorm and instance norms in a form that gains pass, and whose statistic survives 8
// bits.

#include <algorithm>
#include <cmath>
#include <numeric>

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
/// An epsilon this small beside every variance is left out.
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
    const TensorIndex normalized = !norm.is_instance && is_plain(first)
                                       ? first.tensor
                                       : graph_.like(first.tensor, "normalized");
    const std::vector<float> units = units_of(norm);
    normalize(norm, units, norm.is_centered ? centered(norm, x) : x, normalized);
    for (const Norm::Result& result : norm.results) {
      if (result.tensor == normalized) continue;
      graph_.replace(graph_.writer(result.tensor));
      std::vector<float> factors(std::max(result.factors.size(), units.size()));
      for (size_t at = 0; at < factors.size(); ++at) {
        factors[at] =
            result.factors[at % result.factors.size()] / std::sqrt(units[at % units.size()]);
      }
      graph_.scale_channels(normalized, result.tensor, factors, result.offsets, result.activation);
    }
  }

 private:
  /// Whether the result is the normalized value itself, and only layers read it.
  bool is_plain(const Norm::Result& result) const {
    return result.factors.size() == 1 && std::abs(result.factors[0] - 1) < 1e-6F &&
           result.offsets == std::vector<float>{0} && result.activation == Activation::None &&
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

  /// The range of the variance with epsilon: of each channel for an instance norm, else of all.
  std::vector<Range> variances_of(const Norm& norm) const {
    std::vector<Range> ranges(norm.is_instance ? graph_.tensor(norm.input).shape.back() : 1);
    const auto unit = static_cast<float>(norm.variance_unit);
    size_t at = 0;
    for (const Range seen : opening_.profile.radicands.at({graph_.index(), norm.variance})) {
      ranges[at++ % ranges.size()].include({seen.min / unit, seen.max / unit});
    }
    return ranges;
  }

  /// An instance norm's variances share one scale, so each is taken in units of its largest.
  std::vector<float> units_of(const Norm& norm) const {
    if (!norm.is_instance) return {1};
    std::vector<float> units;
    for (const Range range : variances_of(norm)) units.push_back(range.max > 0 ? range.max : 1);
    return units;
  }

  TensorIndex centered(const Norm& norm, TensorIndex x) {
    const TensorIndex means = norm.is_instance ? mean_of_positions(x) : mean_of_channels(x);
    return graph_.binary(OpCode::Sub, x, means, graph_.like(x, "centered"));
  }

  /// Both steps are layers, so that they take the gains.
  TensorIndex mean_of_channels(TensorIndex x) {
    const auto channels = static_cast<float>(graph_.tensor(x).shape.back());
    const TensorIndex mean = graph_.uniform_layer(x, 1 / channels, graph_.like(x, "mean", 1));
    return graph_.uniform_layer(mean, 1, graph_.like(x, "means"));
  }

  TensorIndex mean_of_positions(TensorIndex x) {
    Shape axes(graph_.tensor(x).shape.size() - 2);
    std::iota(axes.begin(), axes.end(), 1);
    Options options{"ReducerOptions"};
    options.set("keep_dims", int64_t{1});
    return graph_.add_op(OpCode::Mean, {x, graph_.integers(x, "/axes", axes)},
                         graph_.pooled(x, "means"), std::move(options));
  }

  /// The mean squares of `x`, over `units`. A product of each row with itself sums in 32 bits,
  /// where squares in int8 would round all but the largest to zero.
  TensorIndex mean_squares(const Norm& norm, std::vector<float> units, TensorIndex x) {
    const Shape shape = graph_.tensor(x).shape;
    const auto count =
        static_cast<int32_t>(norm.is_instance ? element_count(shape) / shape.back() : shape.back());
    for (float& unit : units) unit = 1 / std::sqrt(unit * static_cast<float>(count));
    TensorIndex copy = graph_.scale_channels(x, graph_.like(x, "copy"), std::move(units));
    if (norm.is_instance) {
      copy = graph_.transpose(graph_.reshape_to_rows(copy, {-1, count, shape.back()}), {0, 2, 1});
    }
    const TensorIndex rows = graph_.reshape_to_rows(copy, {-1, 1, count});
    const TensorIndex squares =
        graph_.binary(OpCode::BatchMatmul, rows, rows, graph_.like(rows, "variance", 1));
    return graph_.reshape(
        squares, norm.is_instance ? graph_.pooled(x, "variances") : graph_.like(x, "variances", 1));
  }

  /// Takes one value or one a channel.
  TensorIndex with_constant(OpCode code, TensorIndex x, const std::vector<float>& values) {
    const TensorIndex constant = graph_.constant(x, {static_cast<int32_t>(values.size())}, values);
    return graph_.binary(code, x, constant, graph_.like(x, "offset"));
  }

  TensorIndex inverse_root(TensorIndex x) {
    return graph_.add_op(OpCode::Rsqrt, {x}, graph_.like(x, "root"));
  }

  /// Gives the normalized values times the roots of `units`. A norm ignores its input's size. So
  /// where rows differ too much for 8 bits, a rough pass first brings them together, and need not
  /// be exact.
  void normalize(const Norm& norm, const std::vector<float>& units, TensorIndex x, TensorIndex to) {
    const std::vector<Range> variances = variances_of(norm);
    const ChannelProfile& values = opening_.profile.channels.at({graph_.index(), norm.input});
    bool is_wide = false;
    for (size_t channel = 0; channel < values.lowest.size(); ++channel) {
      const auto [least, most] = variances[channel % variances.size()];
      const float extent = std::max(-values.lowest[channel], values.highest[channel]);
      is_wide |= most > kWidestVariances * least || extent > kWidestValues * std::sqrt(least);
    }
    std::vector<float> epsilons;
    for (size_t at = 0; at < units.size(); ++at) {
      const bool is_needed = norm.epsilon > kNegligibleEpsilon * variances[at].min;
      epsilons.push_back(is_needed ? static_cast<float>(norm.epsilon / units[at]) : 0);
    }
    const bool needs_epsilon = std::ranges::max(epsilons) > 0;
    TensorIndex squares = mean_squares(norm, units, x);
    if (!is_wide) {
      if (needs_epsilon) squares = with_constant(OpCode::Add, squares, epsilons);
      graph_.binary(OpCode::Mul, x, inverse_root(squares), to);
      return;
    }
    std::vector<float> offsets = epsilons;
    for (float& offset : offsets)
      offset = std::max<float>(offset, kFirstPassOffset * variances[0].max / units[0]);
    const TensorIndex first = inverse_root(with_constant(OpCode::Add, squares, offsets));
    const TensorIndex rough = graph_.binary(OpCode::Mul, x, first, graph_.like(x, "rough"));
    // The gains that suit the stream's outliers would ruin the next layer's weights.
    const TensorIndex carrier =
        norm.is_instance ? rough : graph_.scale_channels(rough, graph_.like(rough, "gained"));
    squares = mean_squares(norm, units, rough);
    if (needs_epsilon) {
      // Epsilon grows with its row.
      const TensorIndex part = with_constant(OpCode::Mul, first, epsilons);
      const TensorIndex grown =
          graph_.binary(OpCode::Mul, part, first, graph_.like(first, "epsilon"));
      squares = graph_.binary(OpCode::Add, squares, grown, graph_.like(squares, "offset"));
    }
    graph_.binary(OpCode::Mul, carrier, inverse_root(squares), to);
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
    if (!norm || !opening.profile.radicands.contains({opening.graph.index(), norm->variance}) ||
        !opening.profile.channels.contains({opening.graph.index(), norm->input}))
      continue;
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
