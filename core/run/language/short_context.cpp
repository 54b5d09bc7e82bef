#include "core/run/language/short_context.h"

#include <algorithm>
#include <set>

#include "core/format/model/decode.h"
#include "core/format/model/edit.h"

namespace bitpress {
namespace {

/// A tensor has the context's axis if it has that extent, and ops link it to a mask through such
/// tensors alone. So a layer that happens to be as wide as the context is long stays whole.
class ContextAxis {
 public:
  ContextAxis(Model& flat, int32_t length)
      : model_(flat),
        subgraph_(flat.subgraphs[kMainSubgraph]),
        connections_(subgraph_),
        length_(length) {}

  bool follow(const DecoderSignature& ports) {
    for (const DecoderInput& input : ports.inputs) {
      if (is_mask(input.role)) reach(input.tensor);
    }
    while (!pending_.empty()) {
      const TensorIndex tensor = pending_.back();
      pending_.pop_back();
      if (tensor == ports.logits || !can_be_cut(tensor)) return false;
      const OpIndex writer = connections_.producer[tensor];
      if (writer != kNoOp && !visit(writer)) return false;
      for (const Use& use : connections_.consumers[tensor]) {
        if (!visit(use.op)) return false;
      }
    }
    return true;
  }

  void cut(int32_t tokens) {
    for (const TensorIndex index : tensors_) {
      Tensor& tensor = subgraph_.tensors[index];
      if (model_.is_constant(tensor)) tensor.buffer = model_.buffers.add(cut_values(index, tokens));
      std::ranges::replace(tensor.shape, length_, tokens);
      tensor.shape_signature.clear();
    }
    for (const OpIndex index : ops_) {
      Operator& op = subgraph_.operators[index];
      if (op.code != OpCode::Reshape && op.code != OpCode::BroadcastTo) continue;
      const Shape shape = subgraph_.tensors[op.outputs[0]].shape;
      op.inputs.resize(2);
      op.inputs[1] =
          add_constant(model_, kMainSubgraph,
                       {.type = TensorType::Int32, .shape = {static_cast<int32_t>(shape.size())}},
                       Data::copy_of(bytes_of(shape)));
    }
  }

 private:
  bool has_axis(TensorIndex tensor) const {
    return tensor != kNoTensor && std::ranges::contains(subgraph_.tensors[tensor].shape, length_);
  }

  /// The elements from one position to the next.
  int64_t stride_of(TensorIndex tensor) const {
    const Shape& shape = subgraph_.tensors[tensor].shape;
    return element_count(Shape(std::ranges::find(shape, length_) + 1, shape.end()));
  }

  void reach(TensorIndex tensor) {
    if (has_axis(tensor) && tensors_.insert(tensor).second) pending_.push_back(tensor);
  }

  /// A quantized mask may let a little of the rest through, and that error must be measured.
  bool can_be_cut(TensorIndex index) const {
    const Tensor& tensor = subgraph_.tensors[index];
    return std::ranges::count(tensor.shape, length_) == 1 && is_numeric(tensor.type) &&
           type_row(tensor.type).bits % 8 == 0 && !tensor.quantization.is_quantized() &&
           !tensor.sparsity && element_count(tensor.shape) > 0;
  }

  /// Whether the op treats every position alike, however many there are.
  bool passes_axis_on(const Operator& op) const {
    using enum OpCode;
    constexpr OpCode kAlike[] = {Add,        Sub,          Mul,        Div,        Minimum,
                                 Maximum,    Tanh,         Cast,       Select,     SelectV2,
                                 Equal,      NotEqual,     Less,       LessEqual,  Greater,
                                 LogicalAnd, GreaterEqual, LogicalOr,  LogicalNot, Softmax,
                                 Transpose,  BroadcastTo,  BatchMatmul};
    if (op.outputs.size() != 1) return false;
    if (std::ranges::contains(kAlike, op.code)) return true;
    if (!has_axis(op.input(0)) || !has_axis(op.outputs[0])) return false;
    switch (op.code) {
      case Reshape: return stride_of(op.inputs[0]) == stride_of(op.outputs[0]);
      case Tile: return true;
      case DynamicUpdateSlice: return !has_axis(op.input(1)) && !has_axis(op.input(2));
      case Concatenation:
        return std::ranges::all_of(op.inputs, [&](TensorIndex part) { return has_axis(part); });
      default: return false;
    }
  }

  bool visit(OpIndex index) {
    if (!ops_.insert(index).second) return true;
    const Operator& op = subgraph_.operators[index];
    for (const auto* operands : {&op.inputs, &op.outputs}) {
      for (const TensorIndex operand : *operands) reach(operand);
    }
    return passes_axis_on(op);
  }

  Data cut_values(TensorIndex index, int32_t tokens) const {
    const Tensor& tensor = subgraph_.tensors[index];
    const Data whole = dense_data(model_, tensor);
    const uint64_t step = storage_bytes(tensor.type, stride_of(index));
    const uint64_t runs = whole.size() / (step * length_);
    Memory kept(runs * tokens * step);
    for (uint64_t run = 0; run < runs; ++run)
      whole.read(run * length_ * step,
                 kept.as<uint8_t>().subspan(run * tokens * step, tokens * step));
    return Data(std::move(kept));
  }

  Model& model_;
  Subgraph& subgraph_;
  Connections connections_;
  int32_t length_;
  std::set<TensorIndex> tensors_;
  std::set<OpIndex> ops_;
  std::vector<TensorIndex> pending_;
};

}  // namespace

std::optional<size_t> masked_positions(const Model& flat, const DecoderSignature& ports) {
  std::optional<size_t> least;
  for (const DecoderInput& input : ports.inputs) {
    if (input.role != PortRole::Mask) continue;
    const size_t length = flat[TensorRef{kMainSubgraph, input.tensor}].shape.back();
    least = std::min(least.value_or(length), length);
  }
  return least;
}

void shorten_context(Model& flat, const DecoderSignature& ports, size_t tokens) {
  // An axis of extent 1 would broadcast.
  const size_t kept = std::max<size_t>(tokens, 2);
  const size_t length = masked_positions(flat, ports).value_or(0);
  if (length <= kept) return;
  ContextAxis axis(flat, static_cast<int32_t>(length));
  if (axis.follow(ports)) axis.cut(static_cast<int32_t>(kept));
}

bool copy_cache(const Tensor& from, ByteView values, const Tensor& to, MutableByteView into) {
  if (from.type != to.type) return false;
  size_t runs = 1;
  if (values.size() != into.size()) {
    const auto [own, other] = std::ranges::mismatch(from.shape, to.shape);
    if (own == from.shape.end() || other == to.shape.end() ||
        !std::equal(own + 1, from.shape.end(), other + 1, to.shape.end())) {
      return false;
    }
    runs = element_count(Shape(from.shape.begin(), own));
    std::ranges::fill(into, 0);
  }
  const size_t from_step = values.size() / runs;
  const size_t to_step = into.size() / runs;
  for (size_t run = 0; run < runs; ++run)
    std::copy_n(&values[run * from_step], std::min(from_step, to_step), &into[run * to_step]);
  return true;
}

}  // namespace bitpress
