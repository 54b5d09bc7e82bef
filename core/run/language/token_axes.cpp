#include "core/run/language/token_axes.h"

#include <algorithm>
#include <map>

#include "core/format/model/decode.h"

namespace bitpress {
namespace {

class TokenAxes {
 public:
  TokenAxes(const Model& flat, TensorIndex tokens)
      : model_(flat),
        subgraph_(flat.subgraphs[kMainSubgraph]),
        length_(shape_of(tokens).back()),
        tokens_(tokens) {}

  std::optional<std::vector<ShortOperand>> follow() && {
    const auto has_many_axes = [](const Tensor& tensor) {
      return tensor.shape.size() > AxisSet().size();
    };
    if (std::ranges::any_of(subgraph_.tensors, has_many_axes)) return std::nullopt;
    axes_[tokens_].set(shape_of(tokens_).size() - 1);
    for (const OpIndex index : subgraph_.operators.indices()) {
      const Operator& op = subgraph_.operators[current_ = index];
      if (std::ranges::none_of(op.inputs, [&](TensorIndex one) { return axes_.contains(one); }))
        continue;
      if (op.outputs.size() != 1 || op.inputs[0] == kNoTensor) return std::nullopt;
      const std::optional<AxisSet> axes = output_axes(op);
      if (!axes || axes->none() || !has_length(op.outputs[0], *axes)) return std::nullopt;
      axes_[op.outputs[0]] = *axes;
    }
    return std::move(operands_);
  }

 private:
  /// For each axis of an operand, the place that it takes among the op's own axes.
  using Places = std::vector<size_t>;

  const Shape& shape_of(TensorIndex tensor) const { return subgraph_.tensors[tensor].shape; }
  size_t rank_of(TensorIndex tensor) const { return shape_of(tensor).size(); }
  AxisSet axes_of(TensorIndex tensor) const {
    return axes_.contains(tensor) ? axes_.at(tensor) : AxisSet();
  }

  bool has_length(TensorIndex tensor, AxisSet axes) const {
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis] && (axis >= rank_of(tensor) || shape_of(tensor)[axis] != length_))
        return false;
    }
    return true;
  }

  /// The axes that a constant operand lists, each counted from the front.
  std::optional<Places> listed_axes(const Operator& op) const {
    if (op.input(1) == kNoTensor) return std::nullopt;
    const Tensor& list = subgraph_.tensors[op.inputs[1]];
    if (!model_.is_constant(list) || list.type != TensorType::Int32) return std::nullopt;
    const auto rank = static_cast<int64_t>(rank_of(op.inputs[0]));
    Places axes;
    for (const int64_t axis : integer_values(model_, list)) {
      if (axis < -rank || axis >= rank) return std::nullopt;
      axes.push_back(static_cast<size_t>((axis + rank) % rank));
    }
    return axes;
  }

  /// Where one operand has tokens along a place, the others must have them there too, or else be
  /// broadcast or cut.
  std::optional<AxisSet> match(const Operator& op, const std::vector<Places>& places) {
    AxisSet all;
    for (size_t position = 0; position < places.size(); ++position) {
      for (size_t axis = 0; axis < places[position].size(); ++axis) {
        if (axes_of(op.inputs[position])[axis]) all.set(places[position][axis]);
      }
    }
    for (size_t position = 0; position < places.size(); ++position) {
      const TensorIndex input = op.inputs[position];
      AxisSet wanted;
      for (size_t axis = 0; axis < places[position].size(); ++axis)
        wanted[axis] = all[places[position][axis]] && shape_of(input)[axis] != 1;
      if (wanted == axes_of(input)) continue;
      if (axes_.contains(input) || !has_length(input, wanted) || !can_be_cut(input))
        return std::nullopt;
      operands_.push_back({current_, position, wanted});
    }
    return all;
  }

  bool can_be_cut(TensorIndex index) const {
    const Tensor& tensor = subgraph_.tensors[index];
    return is_numeric(tensor.type) && type_row(tensor.type).bits % 8 == 0 && !tensor.sparsity &&
           tensor.quantization.scales.size() <= 1 && !tensor.quantization.blocks;
  }

  /// Axes meet from the last one backwards.
  std::optional<std::vector<Places>> aligned_places(const Operator& op) const {
    const size_t rank = rank_of(op.outputs[0]);
    std::vector<Places> places;
    for (const TensorIndex input : op.inputs) {
      if (input == kNoTensor || rank_of(input) > rank) return std::nullopt;
      Places& own = places.emplace_back();
      for (size_t place = rank - rank_of(input); place < rank; ++place) own.push_back(place);
    }
    return places;
  }

  std::optional<AxisSet> broadcast(const Operator& op) {
    const auto places = aligned_places(op);
    return places ? match(op, *places) : std::nullopt;
  }

  /// The axis that is summed over takes the place behind the output's.
  std::optional<AxisSet> multiplied(const Operator& op) {
    auto places = aligned_places(op);
    const size_t rank = rank_of(op.outputs[0]);
    if (!places || places->size() != 2 || rank == AxisSet().size()) return std::nullopt;
    for (const bool is_left : {true, false}) {
      Places& own = (*places)[is_left ? 0 : 1];
      if (own.size() < 2) return std::nullopt;
      own[own.size() - (is_left ? 1 : 2)] = rank;
      if (op.options.flag(is_left ? "adj_x" : "adj_y")) std::swap(own.back(), own[own.size() - 2]);
    }
    std::optional<AxisSet> axes = match(op, *places);
    if (axes) axes->reset(rank);
    return axes;
  }

  /// For an op that keeps the order of its rows: an axis stays if as many rows come before it.
  std::optional<AxisSet> regrouped(const Operator& op, size_t position) const {
    for (size_t other = 0; other < op.inputs.size(); ++other) {
      if (other != position && axes_.contains(op.inputs[other])) return std::nullopt;
    }
    const auto rows_before = [&](TensorIndex tensor, size_t axis) {
      return element_count(Shape(shape_of(tensor).begin(), shape_of(tensor).begin() + axis));
    };
    const TensorIndex input = op.input(position);
    const TensorIndex output = op.outputs[0];
    AxisSet axes;
    for (size_t from = 0; from < axes.size(); ++from) {
      for (size_t to = 0; axes_of(input)[from] && to < rank_of(output); ++to) {
        if (shape_of(output)[to] == length_ && rows_before(output, to) == rows_before(input, from))
          axes.set(to);
      }
    }
    return axes.count() == axes_of(input).count() ? std::optional(axes) : std::nullopt;
  }

  std::optional<AxisSet> transposed(const Operator& op) const {
    const auto order = listed_axes(op);
    if (!order || order->size() != rank_of(op.inputs[0])) return std::nullopt;
    AxisSet axes;
    for (size_t axis = 0; axis < order->size(); ++axis)
      axes[axis] = axes_of(op.inputs[0])[(*order)[axis]];
    return axes;
  }

  std::optional<AxisSet> reduced(const Operator& op) const {
    const auto listed = listed_axes(op);
    if (!listed) return std::nullopt;
    AxisSet axes;
    for (size_t from = 0, to = 0; from < rank_of(op.inputs[0]); ++from) {
      const bool is_reduced = std::ranges::contains(*listed, from);
      if (is_reduced && axes_of(op.inputs[0])[from]) return std::nullopt;
      if (!is_reduced || op.options.flag("keep_dims")) axes[to++] = axes_of(op.inputs[0])[from];
    }
    return axes;
  }

  std::optional<AxisSet> with_shape_operand(size_t position, std::optional<AxisSet> axes) {
    if (axes) operands_.push_back({current_, position, *axes, true});
    return axes;
  }

  bool ends_in_tokens(TensorIndex tensor) const {
    return rank_of(tensor) > 0 && axes_of(tensor)[rank_of(tensor) - 1];
  }

  std::optional<AxisSet> output_axes(const Operator& op) {
    using enum OpCode;
    constexpr OpCode kElementwise[] = {
        Add,       Sub,       Mul,        Div,        Minimum,      Maximum,      SquaredDifference,
        Pow,       Square,    Sqrt,       Rsqrt,      Neg,          Abs,          Exp,
        Tanh,      Logistic,  Gelu,       Relu,       Relu6,        HardSwish,    Cast,
        Quantize,  SelectV2,  Dequantize, Equal,      NotEqual,     Less,         Greater,
        LessEqual, LogicalOr, LogicalAnd, LogicalNot, GreaterEqual, Concatenation};
    if (std::ranges::contains(kElementwise, op.code)) return broadcast(op);
    const TensorIndex first = op.inputs[0];
    switch (op.code) {
      case Softmax:
        // A quantized mask may let a little of the padding through, which must be measured.
        if (ends_in_tokens(first) && subgraph_.tensors[first].quantization.is_quantized()) break;
        return axes_of(first);
      case BatchMatmul: return multiplied(op);
      case FullyConnected: return ends_in_tokens(first) ? std::nullopt : regrouped(op, 0);
      case EmbeddingLookup:
      case ExpandDims:
      case Squeeze: return regrouped(op, 0);
      case Gather: return op.options.integer("axis") == 0 ? regrouped(op, 1) : std::nullopt;
      case Reshape: return with_shape_operand(1, regrouped(op, 0));
      case Slice: return with_shape_operand(2, axes_of(first));
      case Transpose: return transposed(op);
      case Mean:
      case Sum:
      case ReduceMax: return reduced(op);
      default: break;
    }
    return std::nullopt;
  }

  const Model& model_;
  const Subgraph& subgraph_;
  int32_t length_;
  TensorIndex tokens_;
  OpIndex current_{};
  std::map<TensorIndex, AxisSet> axes_;
  std::vector<ShortOperand> operands_;
};

}  // namespace

std::optional<std::vector<ShortOperand>> follow_token_axis(const Model& flat, TensorIndex tokens) {
  return TokenAxes(flat, tokens).follow();
}

IndexedVector<TensorIndex, bool> reached_from(const Subgraph& subgraph,
                                              std::span<const TensorIndex> sources) {
  IndexedVector<TensorIndex, bool> is_reached(subgraph.tensors.size());
  for (const TensorIndex source : sources) is_reached[source] = true;
  const auto reads = [&](TensorIndex input) { return input != kNoTensor && is_reached[input]; };
  for (const Operator& op : subgraph.operators) {
    if (std::ranges::none_of(op.inputs, reads)) continue;
    for (const TensorIndex output : op.outputs) {
      if (output != kNoTensor) is_reached[output] = true;
    }
  }
  return is_reached;
}

}  // namespace bitpress
