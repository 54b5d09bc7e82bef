#include "core/graph/edit/op_builder.h"

#include <algorithm>

#include "core/base/text.h"

namespace bitpress {

bool OpBuilder::has_fixed_shape(TensorIndex index) const {
  return !std::ranges::contains(tensor(index).shape_signature, -1);
}

TensorIndex OpBuilder::add_tensor(Tensor added, TensorIndex namesake, std::string_view suffix) {
  added.name = names_.claim(concat(tensor(namesake).name, suffix));
  added.has_rank = true;
  return model_.subgraphs[index_].tensors.add(std::move(added));
}

TensorIndex OpBuilder::activation_like(TensorIndex like, std::string_view suffix) {
  return constant_like(like, suffix, kEmptyBuffer);
}

TensorIndex OpBuilder::constant_like(TensorIndex like, std::string_view suffix,
                                     BufferIndex buffer) {
  const Tensor& source = tensor(like);
  return add_tensor(
      {.shape = source.shape, .shape_signature = source.shape_signature, .buffer = buffer}, like,
      suffix);
}

TensorIndex OpBuilder::constant(TensorIndex namesake, Shape shape, const std::vector<float>& values,
                                std::string_view suffix) {
  const BufferIndex buffer = model_.buffers.add(Data::copy_of(bytes_of(values)));
  return add_tensor({.shape = std::move(shape), .buffer = buffer}, namesake, suffix);
}

TensorIndex OpBuilder::integers(TensorIndex namesake, std::string_view suffix,
                                const Shape& values) {
  return add_tensor({.type = TensorType::Int32,
                     .shape = {static_cast<int32_t>(values.size())},
                     .buffer = model_.buffers.add(Data::copy_of(bytes_of(values)))},
                    namesake, suffix);
}

TensorIndex OpBuilder::add_op(OpCode code, std::vector<TensorIndex> inputs, TensorIndex to,
                              Options options) {
  ops_.push_back(
      {.code = code, .inputs = std::move(inputs), .outputs = {to}, .options = std::move(options)});
  return to;
}

TensorIndex OpBuilder::fully_connected(TensorIndex from, TensorIndex weights, TensorIndex bias,
                                       TensorIndex to) {
  Options options{"FullyConnectedOptions"};
  options.set("keep_num_dims", int64_t{tensor(from).shape.size() > 2 ? 1 : 0});
  return add_op(OpCode::FullyConnected, {from, weights, bias}, to, std::move(options));
}

TensorIndex OpBuilder::transpose(TensorIndex from, const Shape& order) {
  Tensor moved;
  for (const int32_t axis : order) {
    moved.shape.push_back(tensor(from).shape[axis]);
    if (!has_fixed_shape(from)) moved.shape_signature.push_back(tensor(from).shape_signature[axis]);
  }
  const TensorIndex axes = integers(from, "_axes", order);
  return add_op(OpCode::Transpose, {from, axes}, add_tensor(std::move(moved), from, "_swapped"));
}

TensorIndex OpBuilder::reshape(TensorIndex from, TensorIndex to) {
  const Shape wanted = has_fixed_shape(to) ? tensor(to).shape : tensor(to).shape_signature;
  return add_op(OpCode::Reshape, {from, integers(to, "_shape", wanted)}, to);
}

TensorIndex OpBuilder::reshape_to_rows(TensorIndex from, const Shape& wanted) {
  Tensor rows{.shape = wanted, .shape_signature = has_fixed_shape(from) ? Shape{} : wanted};
  int32_t& left = *std::ranges::find(rows.shape, -1);
  left = 1;
  left = static_cast<int32_t>(element_count(tensor(from).shape) / element_count(rows.shape));
  return reshape(from, add_tensor(std::move(rows), from, "_rows"));
}

}  // namespace bitpress
