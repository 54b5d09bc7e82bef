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

TensorIndex OpInserter::hadamard_matrix(int32_t size) {
  const auto [entry, is_new] = matrices_.try_emplace(size);
  if (!is_new) return entry->second;
  std::vector<float> matrix(static_cast<size_t>(size) * size);
  for (size_t i = 0; i < matrix.size(); ++i) {
    matrix[i] = kernels::hadamard_entry(i / size, i % size, size);
  }
  Tensor stored{.name = names_.claim(concat("hadamard_matrix_", size)), .shape = {size, size}};
  return entry->second =
             add_constant(model_, index_, std::move(stored), Data::copy_of(bytes_of(matrix)));
}

void OpInserter::reshape_back(TensorIndex from, TensorIndex to, TensorIndex original) {
  if (std::ranges::count(tensor(to).shape_signature, -1) <= 1) {
    reshape(from, to);
    return;
  }
  const auto rank = static_cast<int32_t>(tensor(to).shape.size());
  const TensorIndex shape = add_tensor({.type = TensorType::Int32, .shape = {rank}}, to, "_shape");
  Options options{"ShapeOptions"};
  options.set("out_type", static_cast<int64_t>(TensorType::Int32));
  add_op(OpCode::Reshape, {from, add_op(OpCode::Shape, {original}, shape, std::move(options))}, to);
}

TensorIndex OpInserter::rotate_last_axis(TensorIndex from) {
  const TensorIndex matrix = hadamard_matrix(tensor(from).shape.back());
  return fully_connected(from, matrix, kNoTensor, activation_like(from, "_rotated"));
}

void OpInserter::rotate_with_builtin_ops(TensorIndex from, TensorIndex to, int32_t size) {
  if (size <= kLargestWholeMatrix) {
    return reshape_back(rotate_last_axis(reshape_to_rows(from, {-1, size})), to, from);
  }
  const int32_t outer = 1 << (std::countr_zero(static_cast<uint32_t>(size)) / 2);
  const TensorIndex half_done = rotate_last_axis(reshape_to_rows(from, {-1, outer, size / outer}));
  reshape_back(transpose(rotate_last_axis(transpose(half_done, {0, 2, 1})), {0, 2, 1}), to, from);
}

void OpInserter::rotate_with_custom_op(TensorIndex from, TensorIndex to, int32_t size) {
  const Shape shape = tensor(from).shape;
  // The kernel reads the extents of tensors of rank 2 or 3, and would misread any other.
  const bool fits = (shape.size() == 2 || shape.size() == 3) && shape.back() % size == 0;
  const TensorIndex input = fits ? from : reshape_to_rows(from, {-1, size});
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
  const TensorIndex input = fits ? from : reshape_to_rows(from, {-1, columns});
  const TensorIndex output = fits ? to : activation_like(input, "_scaled");
  add_op(OpCode::Mul, {input, constant(from, {columns}, multipliers, "_multiplier")}, output,
         {"MulOptions"});
  if (!fits) reshape_back(output, to, from);
}

}  // namespace bitpress
