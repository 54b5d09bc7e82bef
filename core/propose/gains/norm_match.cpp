#include "core/propose/gains/norm_match.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/propose/gains/channel_flow.h"
#include "core/propose/gains/instance_layout.h"

namespace bitpress {
namespace {

/// The powers of x, of its mean, of its mean square, and of r = 1 / sqrt(variance + epsilon).
using Monomial = std::array<int, 4>;
constexpr Monomial kOne{0, 0, 0, 0};
constexpr Monomial kX{1, 0, 0, 0};
constexpr Monomial kSquaredMean{0, 2, 0, 0};
constexpr Monomial kMeanSquare{0, 0, 1, 0};
constexpr Monomial kScaledX{1, 0, 0, 1};
constexpr Monomial kScaledMean{0, 1, 0, 1};

/// One value, or one a channel.
using Coefficient = std::vector<double>;
using Polynomial = std::map<Monomial, Coefficient>;

constexpr size_t kMostTerms = 8;
constexpr int kMostOpsAboveRoot = 6;

double at(const Coefficient& values, size_t channel) { return values[channel % values.size()]; }

void add_term(Polynomial& sum, const Monomial& powers, const Coefficient& a, const Coefficient& b) {
  const Coefficient before = sum.contains(powers) ? sum[powers] : Coefficient{0};
  Coefficient after(std::max({before.size(), a.size(), b.size()}));
  for (size_t channel = 0; channel < after.size(); ++channel) {
    const double added = at(a, channel) * at(b, channel);
    const double total = at(before, channel) + added;
    // Constants such as 1 / count are rounded, so what should cancel only nearly does.
    after[channel] = std::abs(total) <= 1e-5 * std::abs(added) ? 0 : total;
  }
  sum[powers] = after;
  if (std::ranges::count(after, 0) == std::ssize(after)) sum.erase(powers);
}

Polynomial sum_of(Polynomial a, const Polynomial& b, double sign) {
  for (const auto& [powers, values] : b) add_term(a, powers, values, {sign});
  return a;
}

Polynomial product_of(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, left_values] : a) {
    for (const auto& [right, right_values] : b) {
      Monomial powers;
      std::ranges::transform(left, right, powers.begin(), std::plus());
      add_term(product, powers, left_values, right_values);
    }
  }
  return product;
}

bool is_uniform(const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial, [](const auto& term) { return term.second.size() == 1; });
}

double scalar_at(const Polynomial& polynomial, const Monomial& powers) {
  return polynomial.contains(powers) ? polynomial.at(powers)[0] : 0;
}

bool has_only(const Polynomial& polynomial, std::initializer_list<Monomial> allowed) {
  return std::ranges::all_of(
      polynomial, [&](const auto& term) { return std::ranges::contains(allowed, term.first); });
}

/// Follows the ops behind one tensor, holding each result as a polynomial.
class NormMatcher {
 public:
  NormMatcher(const GraphEditor& graph, TensorIndex x, OpIndex root, bool is_instance)
      : graph_(graph),
        root_(root),
        channels_(graph.tensor(x).shape.back()),
        elements_(element_count(graph.tensor(x).shape)),
        norm_{.input = x, .is_instance = is_instance},
        layout_(graph, x),
        values_{{x, {{kX, {1}}}}} {}

  std::optional<Norm> match() && {
    for (const OpIndex index : graph_.subgraph().operators.indices()) {
      const Operator& op = graph_.subgraph().operators[index];
      const auto is_known = [&](TensorIndex input) { return values_.contains(input); };
      if (op.outputs.size() != 1 || std::ranges::none_of(op.inputs, is_known)) continue;
      const int64_t count = element_count(graph_.tensor(op.outputs[0]).shape);
      if (count != (norm_.is_instance ? channels_ : elements_ / channels_) &&
          !is_full(op.outputs[0]))
        continue;
      const std::optional<Polynomial> value = evaluate(index, op);
      if (!value || value->size() > kMostTerms || (norm_.is_instance && !layout_.follow(op)))
        continue;
      if (op.options.activation() == Activation::None) values_[op.outputs[0]] = *value;
      if (has_linear_pieces(op)) note_if_result(op, *value);
    }
    drop_inner_results();
    return norm_.results.empty() ? std::nullopt : std::optional(std::move(norm_));
  }

 private:
  using Value = std::optional<Polynomial>;

  bool is_full(TensorIndex tensor) const {
    const Shape& shape = graph_.tensor(tensor).shape;
    return element_count(shape) == elements_ && (norm_.is_instance || shape.back() == channels_);
  }

  Value operand(const Operator& op, size_t position) const {
    const TensorIndex input = op.input(position);
    if (input == kNoTensor) return {};
    const Shape& shape = graph_.tensor(input).shape;
    if (const auto found = values_.find(input); found != values_.end()) {
      // One value a row must be broadcast along the channels.
      const bool spreads = !norm_.is_instance && is_full(op.outputs[0]) && !is_full(input);
      return spreads && !shape.empty() && shape.back() != 1 ? Value() : found->second;
    }
    const std::vector<float> values = graph_.small_constant(input, channels_);
    const bool fits =
        values.size() == 1 ||
        (values.size() == channels_ &&
         (norm_.is_instance || (shape.back() == channels_ && is_full(op.outputs[0]))));
    if (!fits) return {};
    return sum_of({}, {{kOne, Coefficient(values.begin(), values.end())}}, 1);
  }

  Value evaluate(OpIndex index, const Operator& op) {
    Value a = operand(op, 0);
    if (!a) return {};
    switch (op.code) {
      case OpCode::Reshape:
      case OpCode::Squeeze:
      case OpCode::ExpandDims:
      case OpCode::BroadcastTo: return a;
      case OpCode::Transpose: return norm_.is_instance ? a : Value();
      case OpCode::Neg: return sum_of({}, *a, -1);
      case OpCode::Square: return product_of(*a, *a);
      case OpCode::Mean: return mean_of(op, *a, 1);
      case OpCode::Sum:
        return mean_of(op, *a,
                       static_cast<double>(norm_.is_instance ? elements_ / channels_ : channels_));
      case OpCode::Rsqrt: return power_of(index, *a, -0.5);
      case OpCode::Sqrt: return power_of(index, *a, 0.5);
      default: break;
    }
    const Value b = operand(op, 1);
    if (!b) return {};
    switch (op.code) {
      case OpCode::Add: return sum_of(*a, *b, 1);
      case OpCode::Sub: return sum_of(*a, *b, -1);
      case OpCode::Mul: return product_of(*a, *b);
      case OpCode::SquaredDifference: return product_of(sum_of(*a, *b, -1), sum_of(*a, *b, -1));
      case OpCode::Div: return quotient_of(*a, *b);
      case OpCode::Pow:
        if (!has_only(*b, {kOne}) || !is_uniform(*b)) return {};
        return power_of(index, *a, scalar_at(*b, kOne));
      default: return {};
    }
  }

  static Value quotient_of(const Polynomial& a, const Polynomial& b) {
    if (b.size() != 1 || !is_uniform(b)) return {};
    const auto& [powers, values] = *b.begin();
    if (powers != Monomial{0, 0, 0, powers[3]}) return {};
    return product_of(a, {{{0, 0, 0, -powers[3]}, {1 / values[0]}}});
  }

  bool reduces_last_axis(const Operator& op) const {
    const std::vector<int64_t> axes = integer_values(graph_.model(), graph_.tensor(op.input(1)));
    const int64_t last = std::ssize(graph_.tensor(op.input(0)).shape) - 1;
    // An axis that is declared as 1 may grow.
    return (std::ranges::contains(axes, -1) || std::ranges::contains(axes, last)) &&
           (axes.size() == 1 || graph_.has_fixed_shape(op.input(0)));
  }

  Value mean_of(const Operator& op, const Polynomial& terms, double factor) const {
    if (!is_full(op.input(0)) || is_full(op.outputs[0]) || !is_uniform(terms) ||
        op.input(1) == kNoTensor || !graph_.is_constant(op.input(1))) {
      return {};
    }
    if (!norm_.is_instance && !reduces_last_axis(op)) return {};
    Polynomial mean;
    for (const auto& [powers, values] : terms) {
      if (powers[0] > 2) return {};
      add_term(mean, {0, powers[1] + (powers[0] == 1), powers[2] + (powers[0] == 2), powers[3]},
               values, {factor});
    }
    return mean;
  }

  Value power_of(OpIndex index, const Polynomial& base, double exponent) {
    if (exponent == 2) return product_of(base, base);
    const double unit = scalar_at(base, kMeanSquare);
    const double centering = -scalar_at(base, kSquaredMean);
    if (index != root_ || std::abs(exponent) != 0.5 || !is_uniform(base) || !(unit > 0) ||
        !has_only(base, {kOne, kMeanSquare, kSquaredMean}) || scalar_at(base, kOne) < 0 ||
        (centering != 0 && std::abs(centering / unit - 1) > 1e-4)) {
      return {};
    }
    norm_.is_centered = centering != 0;
    norm_.epsilon = scalar_at(base, kOne) / unit;
    norm_.variance = graph_.subgraph().operators[index].input(0);
    norm_.variance_unit = unit;
    return Polynomial{{{0, 0, 0, exponent < 0 ? 1 : -1}, {std::pow(unit, exponent)}}};
  }

  void note_if_result(const Operator& op, const Polynomial& value) {
    const TensorIndex tensor = op.outputs[0];
    if (!value.contains(kScaledX) || (norm_.is_instance && !layout_.has_channels_last(tensor)) ||
        graph_.tensor(tensor).shape != graph_.tensor(norm_.input).shape) {
      return;
    }
    const Coefficient& factors = value.at(kScaledX);
    Polynomial rest = value;
    add_term(rest, kScaledX, factors, {-1});
    if (norm_.is_centered) add_term(rest, kScaledMean, factors, {1});
    if (!has_only(rest, {kOne})) return;
    const Coefficient offsets = rest.empty() ? Coefficient{0} : rest.at(kOne);
    norm_.results.push_back({tensor,
                             {factors.begin(), factors.end()},
                             {offsets.begin(), offsets.end()},
                             op.options.activation()});
  }

  void drop_inner_results() {
    const std::vector<Norm::Result> all = norm_.results;
    const auto makes_result = [&](const Use& use) {
      const Operator& reader = graph_.subgraph().operators[use.op];
      return !reader.outputs.empty() &&
             std::ranges::contains(all, reader.outputs[0], &Norm::Result::tensor);
    };
    std::erase_if(norm_.results, [&](const Norm::Result& result) {
      return !is_output(graph_.subgraph(), result.tensor) &&
             std::ranges::all_of(graph_.readers(result.tensor), makes_result);
    });
  }

  const GraphEditor& graph_;
  OpIndex root_;
  int32_t channels_;
  int64_t elements_;
  Norm norm_;
  InstanceLayout layout_;
  std::map<TensorIndex, Polynomial> values_;
};

/// The tensors with channels that lead to `tensor`, the furthest first.
void collect_sources(const GraphEditor& graph, TensorIndex tensor, int ops_left,
                     std::multimap<int, TensorIndex>& sources) {
  using enum OpCode;
  constexpr OpCode kSteps[] = {Add, Sub,  Mul,     Div,     Pow,       Square, SquaredDifference,
                               Sum, Mean, Reshape, Squeeze, ExpandDims};
  if (graph.has_channels(tensor)) sources.emplace(ops_left, tensor);
  const Operator* op = graph.producer(tensor);
  if (op && op->code == Transpose) collect_sources(graph, op->input(0), ops_left, sources);
  if (!op || ops_left == 0 || !std::ranges::contains(kSteps, op->code)) return;
  for (const TensorIndex input : op->inputs) collect_sources(graph, input, ops_left - 1, sources);
}

}  // namespace

std::optional<Norm> norm_rooted_at(const GraphEditor& graph, OpIndex root) {
  const Operator& op = graph.subgraph().operators[root];
  if (op.code != OpCode::Rsqrt && op.code != OpCode::Sqrt && op.code != OpCode::Pow) return {};
  std::multimap<int, TensorIndex> sources;
  collect_sources(graph, op.input(0), kMostOpsAboveRoot, sources);
  std::vector<TensorIndex> tried;
  for (const auto& [ops_left, x] : sources) {
    if (std::ranges::contains(tried, x)) continue;
    tried.push_back(x);
    if (InstanceLayout::suits(graph.tensor(x))) {
      if (auto norm = NormMatcher(graph, x, root, true).match()) return norm;
    }
    if (auto norm = NormMatcher(graph, x, root, false).match()) return norm;
  }
  return {};
}

}  // namespace bitpress
