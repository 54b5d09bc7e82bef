#include "core/base/limits.h"
#include "core/run/kernels/elementwise.h"
#include "core/run/kernels/scratch.h"
#include "core/run/runtime/compute/compute.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/compute/weighted_sum.h"

namespace bitpress::op_kernels {
namespace {

kernels::Convolution matrix_product(size_t rows, size_t depth, size_t columns,
                                    bool weights_by_column) {
  return {{rows},
          depth,
          columns,
          1,
          weights_by_column ? kernels::WeightStrides{depth, 0, 1}
                            : kernels::WeightStrides{1, 0, columns}};
}

Run fully_connected(OpContext& context) {
  const Value& input = context.input(0);
  const Value& weights = context.input(1);
  if (context.options().integer("weights_format") != 0)
    fail(ErrorKind::Unsupported, "there is no kernel for shuffled weights");
  require_rank(weights, 2);
  const int32_t depth = weights.shape[1];
  const bool keeps_axes = context.options().flag("keep_num_dims");
  require(depth > 0 && (keeps_axes ? input.rank() > 0 && input.shape.back() == depth
                                   : input.elements % depth == 0),
          "weights of shape ", weights.shape, " do not fit an input of shape ", input.shape);

  const int32_t rows = checked_extent(static_cast<int64_t>(input.elements / depth));
  Shape shape = keeps_axes ? input.shape : Shape{rows, depth};
  shape.back() = weights.shape[0];
  return prepare_weighted_sum(context, {matrix_product(rows, depth, weights.shape[0], true)},
                              shape);
}

template <class Element>
void transpose(const void* from, size_t rows, size_t columns, void* to) {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      static_cast<Element*>(to)[column * rows + row] =
          static_cast<const Element*>(from)[row * columns + column];
    }
  }
}

/// The step of BATCH_MATMUL: one product for each pair of matrices.
struct MatrixPairs {
  kernels::Convolution shape;
  kernels::Broadcast pairs;
  std::shared_ptr<WeightedSum> sum;
  std::optional<kernels::Scratch> transposed_left;

  const void* left_matrix(const Value& left, size_t index) const {
    const size_t size = element_bytes(left);
    const void* matrix = left.bytes + index * shape.batches * shape.input_channels * size;
    if (!transposed_left) return matrix;
    const auto copy = size == 4   ? transpose<uint32_t>
                      : size == 2 ? transpose<uint16_t>
                                  : transpose<uint8_t>;
    copy(matrix, shape.input_channels, shape.batches, transposed_left->data());
    return transposed_left->data();
  }

  void operator()(OpContext& context) const {
    Value& output = context.output(0);
    const size_t output_bytes = shape.batches * shape.output_channels * element_bytes(output);
    Range range;
    pairs.for_each([&](size_t left, size_t right, size_t index) {
      const Slice slice{left_matrix(context.input(0), left), right * shape.weight_count(),
                        output.bytes + index * output_bytes};
      if (const auto found = sum->run(context, slice)) {
        range.include(*found);
        output.range = range;
      }
    });
  }
};

Run batch_matmul(OpContext& context) {
  const Value& left = context.input(0);
  const Value& right = context.input(1);
  require_rank(left, 2, limits::kRank);
  require_rank(right, 2, limits::kRank);
  require(context.input_count() == 2, "it has ", context.input_count(), " inputs rather than 2");
  const bool adj_x = context.options().flag("adj_x");
  const bool adj_y = context.options().flag("adj_y");
  const int channel_axis = right.rank() - (adj_y ? 2 : 1);
  const int32_t rows = left.shape[left.rank() - (adj_x ? 1 : 2)];
  const int32_t depth = left.shape[left.rank() - (adj_x ? 2 : 1)];
  const int32_t columns = right.shape[channel_axis];
  require(depth == right.shape[right.rank() - (adj_y ? 1 : 2)], "matrices of shapes ", left.shape,
          " and ", right.shape, " cannot be multiplied");

  const Shape left_batches(left.shape.begin(), left.shape.end() - 2);
  const Shape right_batches(right.shape.begin(), right.shape.end() - 2);
  Shape shape = broadcast_shape(left_batches, right_batches);
  shape.insert(shape.end(), {rows, columns});
  if (context.resize_output(0, shape).elements == 0) return do_nothing;

  WeightedSumSpec spec{.shape = matrix_product(rows, depth, columns, adj_y),
                       .channel_axis = channel_axis};
  if (!adj_x && element_count(right_batches) == 1) {
    spec.shape.batches *= element_count(left_batches);
    return prepare_weighted_sum(context, spec, shape);
  }
  MatrixPairs step{spec.shape, {left_batches, right_batches}, make_weighted_sum(context, spec)};
  if (adj_x)
    step.transposed_left.emplace(kernels::Scratch::Use::Transposed,
                                 uint64_t{element_bytes(left)} * rows * depth);
  return step;
}

}  // namespace

Rows matrix_rows() {
  static constexpr Row kRows[] = {
      {OpCode::FullyConnected, fully_connected},
      {OpCode::BatchMatmul, batch_matmul},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
