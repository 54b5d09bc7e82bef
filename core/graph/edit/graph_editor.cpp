#include "core/graph/edit/graph_editor.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/decode.h"

namespace bitpress {
namespace {

std::string options_table_of(OpCode code) {
  switch (code) {
    case OpCode::Add: return "AddOptions";
    case OpCode::Sub: return "SubOptions";
    case OpCode::Mul: return "MulOptions";
    default: return "BatchMatMulOptions";
  }
}

}  // namespace

GraphEditor::GraphEditor(Model& model, SubgraphIndex subgraph, NameSet& names)
    : OpBuilder(model, subgraph, names),
      GraphView(model.subgraphs[subgraph]),
      is_replaced_(model.subgraphs[subgraph].operators.size(), false) {}

const Operator* GraphEditor::producer(TensorIndex tensor) const {
  return knows(tensor) && writer(tensor) != kNoOp ? &subgraph().operators[writer(tensor)] : nullptr;
}

std::vector<float> GraphEditor::small_constant(TensorIndex index, size_t most) const {
  if (index == kNoTensor || tensor(index).type != TensorType::Float32 || !is_constant(index) ||
      tensor(index).is_variable || element_count(tensor(index).shape) > most) {
    return {};
  }
  return real_values(model_, {index_, index});
}

bool GraphEditor::has_channels(TensorIndex index) const {
  if (index == kNoTensor) return false;
  const Tensor& found = tensor(index);
  const Shape& open = found.shape_signature;
  return found.type == TensorType::Float32 && !is_constant(index) && !found.is_variable &&
         found.shape.size() > 1 && found.shape.back() > 1 && element_count(found.shape) > 0 &&
         (open.empty() || (open.size() == found.shape.size() && open.back() > 0 &&
                           std::ranges::count(open, -1) <= 1));
}

void GraphEditor::insert_after(OpIndex op) {
  added_[std::exchange(place_, op)].append_range(take_ops());
}

void GraphEditor::replace(OpIndex op) {
  is_replaced_[op] = true;
  insert_after(op);
}

void GraphEditor::set_input(Use use, TensorIndex tensor) {
  model_[OpRef{index_, use.op}].inputs[use.position] = tensor;
}

TensorIndex GraphEditor::like(TensorIndex like, std::string_view suffix, int32_t channels) {
  Tensor added{.shape = tensor(like).shape, .shape_signature = tensor(like).shape_signature};
  if (channels > 0) {
    added.shape.back() = channels;
    if (!added.shape_signature.empty()) added.shape_signature.back() = channels;
  }
  return add_tensor(std::move(added), like, concat("/", suffix));
}

TensorIndex GraphEditor::pooled(TensorIndex like, std::string_view suffix) {
  const TensorIndex index = this->like(like, suffix);
  Tensor& added = model_[TensorRef{index_, index}];
  for (Shape* shape : {&added.shape, &added.shape_signature}) {
    if (!shape->empty()) std::fill(shape->begin() + 1, shape->end() - 1, 1);
  }
  return index;
}

TensorIndex GraphEditor::binary(OpCode code, TensorIndex first, TensorIndex second,
                                TensorIndex to) {
  Options options{options_table_of(code)};
  if (code == OpCode::BatchMatmul) options.set("adj_y", int64_t{1});
  return add_op(code, {first, second}, to, std::move(options));
}

TensorIndex GraphEditor::uniform_layer(TensorIndex from, float weight, TensorIndex to) {
  const int32_t columns = tensor(from).shape.back();
  const int32_t rows = tensor(to).shape.back();
  const TensorIndex weights =
      constant(to, {rows, columns}, std::vector(static_cast<size_t>(rows) * columns, weight));
  const TensorIndex bias = constant(to, {rows}, std::vector<float>(rows));
  return fully_connected(from, weights, bias, to);
}

TensorIndex GraphEditor::scale_channels(TensorIndex from, TensorIndex to,
                                        std::vector<float> factors, std::vector<float> offsets,
                                        Activation activation) {
  const int32_t channels = tensor(from).shape.back();
  for (auto* values : {&factors, &offsets}) values->resize(channels, float{values->front()});
  const bool is_image = tensor(from).shape.size() == 4 && tensor(to).shape == tensor(from).shape;
  const TensorIndex input = is_image ? from : reshape_to_rows(from, {1, 1, -1, channels});
  const TensorIndex output = is_image ? to : like(input, "scaled");
  Options options{"DepthwiseConv2DOptions"};
  options.set("padding", static_cast<int64_t>(Padding::Valid));
  options.set("fused_activation_function", static_cast<int64_t>(activation));
  for (const char* name :
       {"stride_w", "stride_h", "depth_multiplier", "dilation_w_factor", "dilation_h_factor"}) {
    options.set(name, int64_t{1});
  }
  const TensorIndex weights = constant(to, {1, 1, 1, channels}, factors);
  const TensorIndex bias = constant(to, {channels}, offsets);
  add_op(OpCode::DepthwiseConv2D, {input, weights, bias}, output, std::move(options));
  return is_image ? to : reshape(output, to);
}

std::vector<TensorIndex> GraphEditor::commit() {
  insert_after(kNoOp);
  Subgraph& edited = model_.subgraphs[index_];
  std::vector<TensorIndex> written;
  std::vector<Operator> ordered;
  const auto take_added = [&](OpIndex place) {
    for (Operator& op : added_[place]) {
      written.push_back(op.outputs[0]);
      ordered.push_back(std::move(op));
    }
  };
  take_added(kNoOp);
  for (const OpIndex op : edited.operators.indices()) {
    if (!is_replaced_[op]) ordered.push_back(std::move(edited.operators[op]));
    take_added(op);
  }

  IndexedVector<TensorIndex, bool> is_read(edited.tensors.size(), false);
  for (const TensorIndex output : edited.outputs) is_read[output] = true;
  edited.operators.clear();
  for (size_t position = ordered.size(); position-- > 0;) {
    Operator& op = ordered[position];
    // An op that had no reader before is there for what it does besides.
    if (op.outputs.size() == 1 && !is_read[op.outputs[0]] && called_subgraphs(op).empty() &&
        knows(op.outputs[0]) && !readers(op.outputs[0]).empty()) {
      continue;
    }
    for (const TensorIndex input : op.inputs) {
      if (input != kNoTensor) is_read[input] = true;
    }
    edited.operators.push_back(std::move(op));
  }
  std::ranges::reverse(edited.operators);
  return written;
}

}  // namespace bitpress
