#include "core/propose/gains/head_channels.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/rules/ops/op_rows.h"
#include "core/run/runtime/interpreter.h"
#include "core/validate/gains.h"

namespace bitpress {
namespace {

/// Labels that follow more than heads and channels would swell the model's record of gains.
constexpr size_t kMostLabels = 1 << 16;
/// Labels travel as floats.
constexpr size_t kMostLabelledChannels = 1 << 24;

/// Drops the axes along which the labels do not differ.
ChannelLabels compacted(std::span<const float> labels, const Shape& shape) {
  ChannelLabels compact;
  size_t stride = 1;
  size_t count = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    for (size_t first = 0; first < labels.size(); first += stride * shape[axis]) {
      const auto run = labels.subspan(first, stride * shape[axis]);
      if (std::ranges::equal(run.subspan(stride), run.first(run.size() - stride))) continue;
      compact.axes |= 1U << axis;
      count *= shape[axis];
      break;
    }
  }
  compact.channels.resize(count);
  const std::vector<uint32_t> places = places_along(shape, compact.axes);
  for (size_t at = 0; at < labels.size(); ++at) {
    compact.channels[places[at]] = static_cast<uint32_t>(labels[at]);
  }
  return compact;
}

class HeadTracer {
 public:
  HeadTracer(const Model& model, SubgraphIndex index, const std::map<OpRef, Layer>& layers)
      : model_(model),
        index_(index),
        subgraph_(model.subgraphs[index]),
        layers_(layers),
        connections_(subgraph_) {}

  HeadChannels trace() && {
    std::set<OpIndex> projections;
    for (const Operator& op : subgraph_.operators) {
      if (op.code != OpCode::BatchMatmul || op.input(0) == op.input(1)) continue;
      for (const TensorIndex input : op.inputs) projections.insert(source_of(input));
    }
    for (const OpIndex index : subgraph_.operators.indices()) {
      const Operator& op = subgraph_.operators[index];
      const auto layer = layers_.find({index_, index});
      const bool is_layer = layer != layers_.end();
      if (std::ranges::any_of(op.inputs, [&](TensorIndex input) { return labels_of(input); }) &&
          !(is_layer ? read(layer->second) : move(op) || scale(op) || multiply(op))) {
        for (const TensorIndex input : op.inputs) fix(input);
      }
      if (is_layer && projections.contains(index)) label_output(layer->second);
    }
    for (const TensorIndex output : subgraph_.outputs) fix(output);
    return std::move(found_);
  }

 private:
  const Shape& shape_of(TensorIndex tensor) const { return subgraph_.tensors[tensor].shape; }

  const ChannelLabels* labels_of(TensorIndex tensor) const {
    const auto found = found_.labels.find(tensor);
    return found == found_.labels.end() ? nullptr : &found->second;
  }

  std::vector<float> each_label(TensorIndex tensor) const {
    const ChannelLabels& labels = *labels_of(tensor);
    std::vector<float> all;
    for (const uint32_t place : places_along(shape_of(tensor), labels.axes)) {
      all.push_back(static_cast<float>(labels.channels[place]));
    }
    return all;
  }

  void fix(TensorIndex tensor) {
    if (const ChannelLabels* labels = labels_of(tensor))
      found_.fixed.append_range(labels->channels);
  }

  /// kNoTensor unless the op reads exactly one tensor that is not a constant.
  TensorIndex only_activation(const Operator& op) const {
    std::vector<TensorIndex> inputs = op.inputs;
    std::erase_if(inputs, [&](TensorIndex input) {
      return input == kNoTensor || model_.is_constant(subgraph_.tensors[input]);
    });
    return inputs.size() == 1 ? inputs[0] : kNoTensor;
  }

  OpIndex source_of(TensorIndex tensor) const {
    while (tensor != kNoTensor && connections_.producer[tensor] != kNoOp) {
      const Operator& op = subgraph_.operators[connections_.producer[tensor]];
      if (!only_moves(op.code) && !scalar_of(op)) return connections_.producer[tensor];
      tensor = only_activation(op);
    }
    return kNoOp;
  }

  void label_output(const Layer& layer) {
    const Shape& shape = shape_of(layer.output.tensor);
    if (model_[layer.op].options.activation() != Activation::None || shape.empty() ||
        shape.size() > kMostGainAxes || shape.back() != layer.rows || element_count(shape) == 0 ||
        found_.count + layer.rows > kMostLabelledChannels) {
      return;
    }
    ChannelLabels& labels = found_.labels[layer.output.tensor];
    labels = {1U << (shape.size() - 1), std::vector<uint32_t>(layer.rows)};
    std::iota(labels.channels.begin(), labels.channels.end(), found_.count);
    found_.count += layer.rows;
    found_.writers.push_back(layer);
  }

  bool label(TensorIndex tensor, std::span<const float> values, double factor) {
    if (values.empty() || shape_of(tensor).size() > kMostGainAxes) return false;
    ChannelLabels labels = compacted(values, shape_of(tensor));
    labels.factor = factor;
    if (labels.channels.size() > kMostLabels) return false;
    found_.labels[tensor] = std::move(labels);
    return true;
  }

  bool read(const Layer& layer) {
    const ChannelLabels& labels = *labels_of(layer.input.tensor);
    if (labels.channels.size() != layer.input_channels() ||
        labels.axes != (1U << shape_of(layer.input.tensor).size()) / 2) {
      return false;
    }
    found_.readers.push_back(layer);
    return true;
  }

  /// The op's own kernel moves the labels as it would the values.
  bool move(const Operator& op) {
    const TensorIndex input = only_activation(op);
    if (!only_moves(op.code) || input == kNoTensor) return false;
    if (!one_op_) one_op_ = model_;
    Subgraph& alone = one_op_->subgraphs[index_];
    alone.operators = {op};
    alone.inputs = {input};
    alone.outputs = op.outputs;
    Interpreter interpreter(*one_op_);
    interpreter.assign({index_, input}, shape_of(input), bytes_of(each_label(input)));
    try {
      interpreter.invoke(index_);
    } catch (const Error& error) {
      // The declared shapes of a dynamic graph need not fit together.
      if (error.kind() == ErrorKind::OutOfMemory) throw;
      return false;
    }
    return std::ranges::all_of(op.outputs, [&](TensorIndex output) {
      const Value& value = interpreter.value({index_, output});
      return value.shape == shape_of(output) &&
             label(output, value.as<float>(), labels_of(input)->factor);
    });
  }

  /// What the op multiplies by, if that is all it does.
  std::optional<double> scalar_of(const Operator& op) const {
    const TensorIndex input = only_activation(op);
    const bool divides = op.code == OpCode::Div && input == op.input(0);
    if ((op.code != OpCode::Mul && !divides) || input == kNoTensor || op.inputs.size() != 2 ||
        op.outputs.size() != 1 || op.options.activation() != Activation::None) {
      return {};
    }
    const TensorIndex other = op.inputs[input == op.input(0) ? 1 : 0];
    if (other == kNoTensor || subgraph_.tensors[other].type != TensorType::Float32 ||
        element_count(shape_of(other)) != 1 || shape_of(op.outputs[0]) != shape_of(input)) {
      return {};
    }
    const double value = real_values(model_, {index_, other})[0];
    return divides ? 1 / value : value;
  }

  bool scale(const Operator& op) {
    const std::optional<double> scalar = scalar_of(op);
    if (!scalar) return false;
    ChannelLabels labels = *labels_of(only_activation(op));
    labels.factor *= *scalar;
    found_.labels[op.outputs[0]] = std::move(labels);
    return true;
  }

  /// An operand's labels for each matrix of the product, along its rows or else its columns. None
  /// if they differ along the other too.
  std::vector<float> along_side(TensorIndex tensor, bool by_row, const Shape& product) const {
    const ChannelLabels* labels = labels_of(tensor);
    const Shape& shape = shape_of(tensor);
    if (!labels || shape.size() < 2 || shape.size() > product.size()) return {};
    const size_t side = shape.size() - (by_row ? 2 : 1);
    if ((labels->axes >> (shape.size() - (by_row ? 1 : 2)) & 1U) != 0) return {};
    Shape spread(product.begin(), product.end() - 1);
    spread.back() = shape[side];
    uint32_t axes = (labels->axes >> side & 1U) << (spread.size() - 1);
    for (size_t axis = 0; axis + 2 < shape.size(); ++axis) {
      const size_t moved = axis + product.size() - shape.size();
      if ((labels->axes >> axis & 1U) == 0) continue;
      if (spread[moved] != shape[axis]) return {};
      axes |= 1U << moved;
    }
    std::vector<float> all;
    for (const uint32_t place : places_along(spread, axes)) {
      all.push_back(static_cast<float>(labels->channels[place]));
    }
    return all;
  }

  bool multiply(const Operator& op) {
    if (op.code != OpCode::BatchMatmul || op.outputs.size() != 1) return false;
    const Shape& product = shape_of(op.outputs[0]);
    if (product.size() < 2 || product.size() > kMostGainAxes) return false;
    const bool adj_y = op.options.flag("adj_y");
    if (labels_of(op.input(0))) {
      const auto queries = along_side(op.input(0), op.options.flag("adj_x"), product);
      const auto keys = along_side(op.input(1), !adj_y, product);
      if (queries.empty() || queries.size() != keys.size()) return false;
      const double factor = labels_of(op.input(0))->factor * labels_of(op.input(1))->factor;
      const auto heads = static_cast<double>(element_count({product.begin(), product.end() - 2}));
      for (size_t at = 0; at < keys.size(); ++at) {
        found_.pairs.push_back({static_cast<uint32_t>(queries[at]), static_cast<uint32_t>(keys[at]),
                                factor * factor / heads});
      }
      return true;
    }
    // A weighted sum of values keeps their channels.
    const auto values = along_side(op.input(1), adj_y, product);
    const uint32_t all_but_rows = ((1U << product.size()) - 1) & ~(1U << (product.size() - 2));
    std::vector<float> sums;
    for (const uint32_t place : places_along(product, all_but_rows)) {
      if (place >= values.size()) return false;
      sums.push_back(values[place]);
    }
    return label(op.outputs[0], sums, labels_of(op.input(1))->factor);
  }

  const Model& model_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  const std::map<OpRef, Layer>& layers_;
  Connections connections_;
  std::optional<Model> one_op_;
  HeadChannels found_;
};

}  // namespace

HeadChannels trace_heads(const Model& model, SubgraphIndex subgraph,
                         const std::map<OpRef, Layer>& layers) {
  return HeadTracer(model, subgraph, layers).trace();
}

}  // namespace bitpress
