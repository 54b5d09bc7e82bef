#include "core/quantize/rewrite/static_loops.h"

#include <algorithm>

#include "core/format/model/decode.h"
#include "core/format/model/edit.h"

namespace bitpress {
namespace {

/// One of the two slices, which a conversion may follow.
struct SequencePart {
  const Operator* slice = nullptr;
  const Operator* conversion = nullptr;
};

class SequenceWriter {
 public:
  SequenceWriter(Model& model, SubgraphIndex index, NameSet& names)
      : model_(model),
        index_(index),
        subgraph_(model.subgraphs[index]),
        names_(names),
        connections_(subgraph_) {}

  /// The ops that replace `join`, the last of which writes its output. Empty for another op.
  std::vector<Operator> replacement_for(const Operator& join) {
    if (join.code != OpCode::Concatenation || join.inputs.size() != 3 || join.outputs.size() != 1 ||
        join.options.integer("axis") != 0 || join.options.activation() != Activation::None ||
        std::ranges::contains(join.inputs, kNoTensor)) {
      return {};
    }
    const SequencePart before = part_at(join.inputs[0]);
    const SequencePart after = part_at(join.inputs[2]);
    if (before.slice == nullptr || after.slice == nullptr) return {};
    const TensorIndex sequence = before.slice->inputs[0];
    const Shape shape = subgraph_.tensors[sequence].shape;
    Shape row_shape = shape;
    if (!row_shape.empty()) row_shape[0] = 1;
    const Operator* row_index = index_list(before.slice->inputs[2], -1);
    const Operator* next_index = index_list(after.slice->inputs[1], 0);
    if (shape.empty() || unconverted(after.slice->inputs[0]) != unconverted(sequence) ||
        subgraph_.tensors[join.inputs[1]].shape != row_shape ||
        subgraph_.tensors[join.outputs[0]].shape != shape ||
        !is_filled_with(before.slice->inputs[1], 0) ||
        !is_filled_with(after.slice->inputs[2], -1) || row_index == nullptr ||
        next_index == nullptr || !is_successor(next_index->inputs[0], row_index->inputs[0])) {
      return {};
    }

    std::vector<Operator> ops{*row_index};
    ops[0].inputs[1] = next_index->inputs[1];
    const TensorIndex start = ops[0].outputs[0] = add_copy(row_index->outputs[0], "start");
    TensorIndex whole = sequence;
    if (before.conversion != nullptr) {
      whole = add_copy(join.outputs[0], "before");
      ops.push_back(unary_op(before.conversion->code, sequence, whole));
    }
    ops.push_back({.code = OpCode::DynamicUpdateSlice,
                   .inputs = {whole, join.inputs[1], start},
                   .outputs = join.outputs});
    return ops;
  }

 private:
  const Operator* writer_of(TensorIndex tensor, OpCode code, size_t inputs) const {
    const OpIndex index = connections_.producer[tensor];
    if (index == kNoOp) return nullptr;
    const Operator& op = subgraph_.operators[index];
    return op.code == code && op.inputs.size() == inputs &&
                   !std::ranges::contains(op.inputs, kNoTensor)
               ? &op
               : nullptr;
  }

  const Operator* conversion_to(TensorIndex tensor) const {
    const Operator* quantize = writer_of(tensor, OpCode::Quantize, 1);
    return quantize != nullptr ? quantize : writer_of(tensor, OpCode::Dequantize, 1);
  }

  TensorIndex unconverted(TensorIndex tensor) const {
    const Operator* conversion = conversion_to(tensor);
    return conversion != nullptr ? conversion->inputs[0] : tensor;
  }

  SequencePart part_at(TensorIndex tensor) const {
    return {writer_of(unconverted(tensor), OpCode::Slice, 3), conversion_to(tensor)};
  }

  bool is_filled_with(TensorIndex index, int64_t value) const {
    const Tensor& tensor = subgraph_.tensors[index];
    return tensor.type == TensorType::Int32 && model_.is_constant(tensor) &&
           std::ranges::all_of(integer_values(model_, tensor),
                               [&](int64_t found) { return found == value; });
  }

  /// The CONCATENATION that makes the list [i, rest, rest, ...] out of a computed i.
  const Operator* index_list(TensorIndex list, int64_t rest) const {
    const Operator* join = writer_of(list, OpCode::Concatenation, 2);
    return join != nullptr && subgraph_.tensors[join->inputs[0]].shape == Shape{1} &&
                   is_filled_with(join->inputs[1], rest)
               ? join
               : nullptr;
  }

  /// Whether `next` is `index` + 1, where each is a scalar that was reshaped to a list.
  bool is_successor(TensorIndex next, TensorIndex index) const {
    const auto scalar_in = [&](TensorIndex list) {
      const Operator* reshape = writer_of(list, OpCode::Reshape, 2);
      return reshape != nullptr ? reshape->inputs[0] : list;
    };
    const Operator* sum = writer_of(scalar_in(next), OpCode::Add, 2);
    return sum != nullptr && sum->inputs[0] == scalar_in(index) &&
           is_filled_with(sum->inputs[1], 1);
  }

  TensorIndex add_copy(TensorIndex like, std::string_view suffix) {
    Tensor tensor = model_[TensorRef{index_, like}];
    tensor.name = names_.claim(concat(tensor.name, "_", suffix));
    return subgraph_.tensors.add(std::move(tensor));
  }

  Model& model_;
  SubgraphIndex index_;
  Subgraph& subgraph_;
  NameSet& names_;
  Connections connections_;
};

/// Empties the lists of the ops that only the replaced ones needed.
void drop_unread(const Subgraph& subgraph, IndexedVector<OpIndex, std::vector<Operator>>& lists) {
  IndexedVector<TensorIndex, bool> was_read(subgraph.tensors.size(), false);
  IndexedVector<TensorIndex, bool> is_read(subgraph.tensors.size(), false);
  const auto mark = [](auto& flags, const std::vector<TensorIndex>& tensors) {
    for (const TensorIndex tensor : tensors) {
      if (tensor != kNoTensor) flags[tensor] = true;
    }
  };
  for (const Operator& op : subgraph.operators) mark(was_read, op.inputs);
  mark(is_read, subgraph.outputs);
  for (int32_t place = std::ssize(lists); place-- > 0;) {
    std::vector<Operator>& ops = lists[OpIndex{place}];
    const std::vector<TensorIndex>& outputs = ops.back().outputs;
    if (outputs.size() == 1 && was_read[outputs[0]] && !is_read[outputs[0]]) ops.clear();
    for (const Operator& op : ops) mark(is_read, op.inputs);
  }
}

}  // namespace

void give_loops_static_shapes(Rewritten& rewritten) {
  Model& model = rewritten.model;
  NameSet names(model);
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    Subgraph& subgraph = model.subgraphs[index];
    SequenceWriter writer(model, index, names);
    IndexedVector<OpIndex, std::vector<Operator>> lists;
    bool is_changed = false;
    for (const Operator& op : subgraph.operators) {
      std::vector<Operator> ops = writer.replacement_for(op);
      is_changed = is_changed || !ops.empty();
      lists.push_back(ops.empty() ? std::vector{op} : std::move(ops));
    }
    if (!is_changed) continue;
    drop_unread(subgraph, lists);

    subgraph.operators.clear();
    IndexedVector<OpIndex, OpIndex> moved;
    for (const std::vector<Operator>& ops : lists) {
      subgraph.operators.append_range(ops);
      moved.push_back(ops.empty() ? kNoOp
                                  : OpIndex{static_cast<int32_t>(subgraph.operators.size() - 1)});
    }
    for (OpIndex& position : rewritten.op_positions[index]) {
      if (position != kNoOp) position = moved[position];
    }
  }
}

}  // namespace bitpress
