#include "core/quantize/weights/op_inserter.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <bit>

#include "core/base/text.h"
#include "core/run/kernels/hadamard.h"

namespace bitpress {
namespace {

/// A larger rotation is the Kronecker product of two smaller ones, applied along two axes. For
/// 4096 values that stores 16 KiB where the whole matrix would take 64 MiB.
constexpr int32_t kLargestWholeMatrix = 256;

Operator binary_op(OpCode code, TensorIndex a, TensorIndex b, TensorIndex output,
                   std::string options_table = "") {
  Operator op = unary_op(code, a, output);
  op.inputs.push_back(b);
  op.options.table = std::move(options_table);
  return op;
}

Data rotation_options(int32_t size) {
  flexbuffers::Builder builder;
  builder.Map([&] {
    builder.Int("hadamard_size", size);
    builder.Vector("random_binary_vector", [&] {
      for (int32_t i = 0; i < size; ++i) builder.Int(1);
    });
  });
  builder.Finish();
  return Data::copy_of(builder.GetBuffer());
}

}  // namespace

TensorIndex OpInserter::add_tensor(Tensor added, TensorIndex namesake, std::string_view suffix) {
  added.name = names_.claim(concat(tensor(namesake).name, suffix));
  added.has_rank = true;
  return model_.subgraphs[subgraph_].tensors.add(std::move(added));
}

TensorIndex OpInserter::activation_like(TensorIndex like, std::string_view suffix) {
  return constant_like(like, suffix, kEmptyBuffer);
}

TensorIndex OpInserter::constant_like(TensorIndex like, std::string_view suffix,
                                      BufferIndex buffer) {
  const Tensor& source = tensor(like);
  return add_tensor(
      {.shape = source.shape, .shape_signature = source.shape_signature, .buffer = buffer}, like,
      suffix);
}

TensorIndex OpInserter::add_integers(TensorIndex namesake, std::string_view suffix,
                                     const Shape& values) {
  return add_tensor({.type = TensorType::Int32,
                     .shape = {static_cast<int32_t>(values.size())},
                     .buffer = model_.buffers.add(Data::copy_of(bytes_of(values)))},
                    namesake, suffix);
}

bool OpInserter::has_fixed_shape(TensorIndex index) const {
  return std::ranges::count(tensor(index).shape_signature, -1) == 0;
}

TensorIndex OpInserter::hadamard_matrix(int32_t size) {
  const auto [entry, is_new] = matrices_.try_emplace(size);
  if (!is_new) return entry->second;
  std::vector<float> matrix(static_cast<size_t>(size) * size);
  for (size_t i = 0; i < matrix.size(); ++i) {
    matrix[i] = kernels::hadamard_entry(i / size, i % size, size);
  }
  Tensor constant{.name = names_.claim(concat("hadamard_matrix_", size)), .shape = {size, size}};
  return entry->second =
             add_constant(model_, subgraph_, std::move(constant), Data::copy_of(bytes_of(matrix)));
}

TensorIndex OpInserter::reshape_to_rows(TensorIndex from, const Shape& row) {
  Shape wanted = row;
  wanted.insert(wanted.begin(), -1);
  Tensor rows{.shape = wanted, .shape_signature = has_fixed_shape(from) ? Shape{} : wanted};
  rows.shape[0] = static_cast<int32_t>(element_count(tensor(from).shape) / element_count(row));
  const TensorIndex shape =
      add_integers(from, "_rows_shape", has_fixed_shape(from) ? rows.shape : wanted);
  const TensorIndex to = add_tensor(std::move(rows), from, "_rows");
  ops_.push_back(binary_op(OpCode::Reshape, from, shape, to));
  return to;
}

void OpInserter::reshape_back(TensorIndex from, TensorIndex to, TensorIndex original) {
  const Shape wanted =
      has_fixed_shape(original) ? tensor(original).shape : tensor(original).shape_signature;
  TensorIndex shape = kNoTensor;
  if (std::ranges::count(wanted, -1) <= 1) {
    shape = add_integers(to, "_shape", wanted);
  } else {
    shape = add_tensor({.type = TensorType::Int32, .shape = {static_cast<int32_t>(wanted.size())}},
                       to, "_shape");
    Operator measure = unary_op(OpCode::Shape, original, shape);
    measure.options.table = "ShapeOptions";
    measure.options.set("out_type", static_cast<int64_t>(TensorType::Int32));
    ops_.push_back(std::move(measure));
  }
  ops_.push_back(binary_op(OpCode::Reshape, from, shape, to));
}

TensorIndex OpInserter::rotate_last_axis(TensorIndex from) {
  const TensorIndex matrix = hadamard_matrix(tensor(from).shape.back());
  const TensorIndex to = activation_like(from, "_rotated");
  Operator op = binary_op(OpCode::FullyConnected, from, matrix, to, "FullyConnectedOptions");
  op.inputs.push_back(kNoTensor);
  op.options.set("keep_num_dims", int64_t{tensor(from).shape.size() > 2 ? 1 : 0});
  ops_.push_back(std::move(op));
  return to;
}

TensorIndex OpInserter::swap_last_axes(TensorIndex from) {
  Tensor swapped{.shape = tensor(from).shape, .shape_signature = tensor(from).shape_signature};
  std::swap(swapped.shape[1], swapped.shape[2]);
  if (!swapped.shape_signature.empty()) {
    std::swap(swapped.shape_signature[1], swapped.shape_signature[2]);
  }
  const TensorIndex axes = add_integers(from, "_axes", {0, 2, 1});
  const TensorIndex to = add_tensor(std::move(swapped), from, "_swapped");
  ops_.push_back(binary_op(OpCode::Transpose, from, axes, to));
  return to;
}

void OpInserter::rotate_with_builtin_ops(TensorIndex from, TensorIndex to, int32_t size) {
  if (size <= kLargestWholeMatrix) {
    return reshape_back(rotate_last_axis(reshape_to_rows(from, {size})), to, from);
  }
  const int32_t outer = 1 << (std::countr_zero(static_cast<uint32_t>(size)) / 2);
  const TensorIndex half_done = rotate_last_axis(reshape_to_rows(from, {outer, size / outer}));
  reshape_back(swap_last_axes(rotate_last_axis(swap_last_axes(half_done))), to, from);
}

void OpInserter::rotate_with_custom_op(TensorIndex from, TensorIndex to, int32_t size) {
  const Shape shape = tensor(from).shape;
  // The kernel reads the extents of tensors of rank 2 or 3, and would misread any other.
  const bool fits = (shape.size() == 2 || shape.size() == 3) && shape.back() % size == 0;
  const TensorIndex input = fits ? from : reshape_to_rows(from, {size});
  const TensorIndex output = fits ? to : activation_like(input, "_rotated");
  Operator op = unary_op(OpCode::Custom, input, output);
  op.custom_code = "aeq.hadamard_rotation";
  op.custom_options = rotation_options(size);
  ops_.push_back(std::move(op));
  if (!fits) reshape_back(output, to, from);
}

void OpInserter::multiply_rows(TensorIndex from, TensorIndex to,
                               const std::vector<float>& multipliers) {
  const auto columns = static_cast<int32_t>(multipliers.size());
  const bool fits = !tensor(from).shape.empty() && tensor(from).shape.back() == columns;
  const TensorIndex input = fits ? from : reshape_to_rows(from, {columns});
  const TensorIndex output = fits ? to : activation_like(input, "_scaled");
  const TensorIndex constant = add_tensor(
      {.shape = {columns}, .buffer = model_.buffers.add(Data::copy_of(bytes_of(multipliers)))},
      from, "_multiplier");
  ops_.push_back(binary_op(OpCode::Mul, input, constant, output, "MulOptions"));
  if (!fits) reshape_back(output, to, from);
}

}  // namespace bitpress
