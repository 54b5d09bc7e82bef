// The StableHLO ops that converters leave in a model because no older builtin says the same.

#include <algorithm>

#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

/// A list among the options, of `count` values that fit 32 bits. All are `absent` if it is empty.
Shape list_option(OpContext& context, const char* name, size_t count, int32_t absent) {
  const std::vector<int64_t> listed = context.options().integers(name);
  if (listed.empty()) return Shape(count, absent);
  const Shape narrowed(listed.begin(), listed.end());
  require(listed.size() == count && std::ranges::equal(listed, narrowed), "its option ", name,
          " must hold ", count, " 32-bit values");
  return narrowed;
}

/// Distinct axes of a shape of `rank`.
std::vector<int> axes_option(OpContext& context, const char* name, int rank) {
  std::vector<int> axes;
  for (const int64_t axis : context.options().integers(name)) {
    require(axis >= 0 && axis < rank && !std::ranges::contains(axes, axis), "its option ", name,
            " lists axis ", axis, " of rank ", rank);
    axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

std::vector<int> other_axes(const std::vector<int>& axes, int rank) {
  std::vector<int> others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!std::ranges::contains(axes, axis)) others.push_back(axis);
  }
  return others;
}

template <class List>
List pick(const List& list, const std::vector<int>& axes) {
  List picked;
  for (const int axis : axes) picked.push_back(list[axis]);
  return picked;
}

template <class Number>
using Combination = Number (*)(Number, Number);

/// As in LiteRT, the body is at most one op, and is recognized rather than run.
template <class Number>
Combination<Number> combination_of(OpContext& context, const char* option) {
  const auto& subgraphs = context.interpreter().model().subgraphs;
  const auto index = static_cast<SubgraphIndex>(context.options().integer(option));
  require(subgraphs.contains(index), "its body does not exist");
  const auto& body = subgraphs[index].operators;
  if (body.empty()) return [](Number /*old*/, Number update) { return update; };
  switch (body.size() == 1 ? body.front().code : OpCode::Custom) {
    case OpCode::Add:
    case OpCode::StablehloAdd: return add;
    case OpCode::Mul:
    case OpCode::StablehloMultiply: return multiply;
    case OpCode::Maximum:
    case OpCode::LogicalOr:
    case OpCode::StablehloMaximum: return kLarger;
    case OpCode::Minimum:
    case OpCode::LogicalAnd:
    case OpCode::StablehloMinimum: return kSmaller;
    default: fail(ErrorKind::Unsupported, "its body is not one sum, product, maximum or minimum");
  }
}

template <class Number>
void combine_into(const Walk& walk, const Number* from, Number* to, Combination<Number> combine) {
  walk.for_each_row([&](ptrdiff_t a, ptrdiff_t b) {
    for (ptrdiff_t i = 0; i < walk.inner.extent; ++i) {
      Number& result = to[b + i * walk.inner.b];
      result = combine(result, from[a + i * walk.inner.a]);
    }
  });
}

/// An input spread out by `steps` and given margins. A negative margin cuts.
struct Spreading {
  Spreading(const Shape& input, const Shape& before, const Shape& after, const Strides& steps)
      : from(whole(input)) {
    for (size_t axis = 0; axis < input.size(); ++axis) {
      require(steps[axis] > 0, "its step along axis ", axis, " is ", steps[axis]);
      const int64_t span = std::max<int64_t>((input[axis] - 1) * steps[axis] + 1, 0);
      shape.push_back(checked_extent(span + before[axis] + after[axis]));
    }
    element_count(shape);
    to = whole(shape);
    for (size_t axis = 0; axis < input.size(); ++axis) {
      const auto first_at = [&](int64_t place) {
        return std::clamp<int64_t>((place - before[axis] + steps[axis] - 1) / steps[axis], 0,
                                   input[axis]);
      };
      const int64_t first = first_at(0);
      extents.push_back(static_cast<int32_t>(first_at(shape[axis]) - first));
      if (extents.back() == 0) continue;
      from.offset += first * from.strides[axis];
      to.offset += (before[axis] + first * steps[axis]) * to.strides[axis];
      if (extents.back() > 1) to.strides[axis] *= steps[axis];
    }
  }

  Shape shape;
  Shape extents;
  Placement from;
  Placement to;
};

const Value& input_with_filler(OpContext& context) {
  require_same_type(context.input(0), context.input(1));
  require_one_value(context.input(1));
  return context.input(0);
}

Run stablehlo_pad(OpContext& context) {
  const Value& input = input_with_filler(context);
  Strides steps;
  for (const int64_t gap : list_option(context, "interior_padding", input.rank(), 0))
    steps.push_back(gap + 1);
  const Spreading spread(input.shape, list_option(context, "edge_padding_low", input.rank(), 0),
                         list_option(context, "edge_padding_high", input.rank(), 0), steps);
  resize_like(context, input, spread.shape);
  return [copy = BoxCopy(spread.extents, spread.from, spread.to, element_bytes(input),
                         context.path())](OpContext& op) {
    fill_elements(op.output(0), op.input(1).bytes);
    copy(op.input(0).bytes, op.output(0).bytes);
  };
}

Spreading spread_for_windows(OpContext& context, const Value& input) {
  const Shape margins = list_option(context, "padding", 2 * input.rank(), 0);
  const Shape steps = list_option(context, "base_dilations", input.rank(), 1);
  Shape sides[2];
  for (size_t i = 0; i < margins.size(); ++i) sides[i % 2].push_back(margins[i]);
  return {input.shape, sides[0], sides[1], {steps.begin(), steps.end()}};
}

template <class Number>
Run reduce_window(OpContext& context) {
  const Value& input = input_with_filler(context);
  const Spreading spread = spread_for_windows(context, input);
  const auto padded = std::make_shared<Memory>(element_count(spread.shape) * sizeof(Number));
  const Shape window = list_option(context, "window_dimensions", input.rank(), 1);
  const Shape steps = list_option(context, "window_strides", input.rank(), 1);
  const Shape gaps = list_option(context, "window_dilations", input.rank(), 1);
  Shape shape;
  Strides from = row_major_strides(spread.shape);
  for (int axis = 0; axis < input.rank(); ++axis) {
    require(window[axis] > 0 && steps[axis] > 0 && gaps[axis] > 0,
            "its window, strides and dilations must be positive");
    const int64_t starts =
        std::max<int64_t>(spread.shape[axis] - int64_t{window[axis] - 1} * gaps[axis], 0);
    shape.push_back(static_cast<int32_t>((starts + steps[axis] - 1) / steps[axis]));
    from.push_back(from[axis] * std::min(gaps[axis], spread.shape[axis]));
    from[axis] *= std::min(steps[axis], spread.shape[axis]);
  }
  resize_like(context, input, shape);
  Strides to = row_major_strides(shape);
  to.resize(from.size(), 0);
  return [padded,
          copy = BoxCopy(spread.extents, spread.from, spread.to, sizeof(Number), context.path()),
          walk = Walk(shape + window, from, to, context.path()),
          combine = combination_of<Number>(context, "body_subgraph_index"),
          reader = Reader<Number>(), writer = Writer<Number>()](OpContext& op) mutable {
    const Number start = reader.read(op.input(1))[0];
    const std::span<Number> results = writer.begin(op.output(0));
    std::ranges::fill(padded->as<Number>(), start);
    std::ranges::fill(results, start);
    copy(bytes_of(reader.read(op.input(0))).data(), padded->data());
    combine_into(walk, padded->as<Number>().data(), results.data(), combine);
    writer.finish(op.output(0));
  };
}

/// The windows of input 0 that start where input 1 says, and their places in a tensor of windows:
/// a gather's output or a scatter's updates.
class Windows {
 public:
  Windows(OpContext& context, const char* starts_option, const char* dropped_option,
          const char* window_option)
      : operand_(context.input(0).shape), operand_strides_(row_major_strides(operand_)) {
    const int rank = context.input(0).rank();
    Shape indices = context.input(1).shape;
    const int64_t vector_axis = context.options().integer("index_vector_dim");
    if (vector_axis == indices.size()) indices.push_back(1);
    const int axis = checked_axis(vector_axis, static_cast<int>(indices.size()));
    start_axes_ = axes_option(context, starts_option, rank);
    require(start_axes_.size() == indices[axis], "indices of shape ", indices, " do not suit ",
            start_axes_.size(), " axes");
    index_strides_ = row_major_strides(indices);
    vector_stride_ = static_cast<ptrdiff_t>(index_strides_[axis]);
    index_strides_.erase(index_strides_.begin() + axis);
    indices.erase(indices.begin() + axis);
    listing = indices;
    kept_axes = other_axes(axes_option(context, dropped_option, rank), rank);
    rank_of_windows = static_cast<int>(listing.size() + kept_axes.size());
    window_axes = axes_option(context, window_option, rank_of_windows);
    require(window_axes.size() == kept_axes.size(), "its windows have ", window_axes.size(),
            " axes where ", kept_axes.size(), " are needed");
    listing_axes = other_axes(window_axes, rank_of_windows);
  }

  /// Call once the shape of the tensor of windows is known.
  void lay_out(const Shape& windows, KernelPath path) {
    extents = pick(windows, window_axes);
    sizes_.assign(operand_.size(), 1);
    for (size_t i = 0; i < kept_axes.size(); ++i) sizes_[kept_axes[i]] = extents[i];
    require(std::ranges::equal(sizes_, operand_, std::less_equal()), "windows of shape ", sizes_,
            " do not fit into shape ", operand_);
    in_operand = pick(operand_strides_, kept_axes);
    in_windows = pick(row_major_strides(windows), window_axes);
    walk_ = Walk(listing, index_strides_, pick(row_major_strides(windows), listing_axes), path);
  }

  /// Calls `visit(in_operand, in_windows, was_inside)`, with each window moved inside the operand.
  template <class Visit>
  void for_each(const Value& indices, Visit visit) {
    const int64_t* starts = reader_.read(indices).data();
    walk_.for_each_row([&](ptrdiff_t a, ptrdiff_t b) {
      for (ptrdiff_t i = 0; i < walk_.inner.extent; ++i) {
        int64_t offset = 0;
        bool was_inside = true;
        for (ptrdiff_t k = 0; k < std::ssize(start_axes_); ++k) {
          const int axis = start_axes_[k];
          const int64_t start = starts[a + i * walk_.inner.a + k * vector_stride_];
          const int64_t inside = std::clamp<int64_t>(start, 0, operand_[axis] - sizes_[axis]);
          was_inside &= inside == start;
          offset += inside * operand_strides_[axis];
        }
        visit(static_cast<ptrdiff_t>(offset), b + i * walk_.inner.b, was_inside);
      }
    });
  }

  Shape listing;
  Shape extents;
  int rank_of_windows = 0;
  std::vector<int> kept_axes;    ///< Of the operand.
  std::vector<int> window_axes;  ///< Of the tensor of windows, as are the next.
  std::vector<int> listing_axes;
  Strides in_operand;
  Strides in_windows;

 private:
  Shape operand_;
  Strides operand_strides_;
  Shape sizes_;
  std::vector<int> start_axes_;
  Strides index_strides_;
  ptrdiff_t vector_stride_ = 0;
  Walk walk_;
  IntegerReader reader_;
};

Run stablehlo_gather(OpContext& context) {
  const Value& operand = context.input(0);
  Windows windows(context, "start_index_map", "collapsed_slice_dims", "offset_dims");
  const Shape extents =
      pick(list_option(context, "slice_sizes", operand.rank(), 1), windows.kept_axes);
  Shape shape(windows.rank_of_windows);
  for (size_t i = 0; i < extents.size(); ++i) shape[windows.window_axes[i]] = extents[i];
  for (size_t i = 0; i < windows.listing.size(); ++i)
    shape[windows.listing_axes[i]] = windows.listing[i];
  resize_like(context, operand, shape);
  windows.lay_out(shape, context.path());
  const size_t size = element_bytes(operand);
  return [windows, size,
          copy = BoxCopy(extents, {windows.in_operand}, {windows.in_windows}, size,
                         context.path())](OpContext& op) mutable {
    if (op.output(0).elements == 0) return;
    windows.for_each(op.input(1), [&](size_t from, size_t to, bool /*was_inside*/) {
      copy(op.input(0).bytes + from * size, op.output(0).bytes + to * size);
    });
  };
}

/// A window that reaches outside is dropped.
template <class Number>
Run scatter(OpContext& context) {
  const Value& updates = context.input(2);
  require_same_type(context.input(0), updates);
  Windows windows(context, "scatter_dims_to_operand_dims", "inserted_window_dims",
                  "update_window_dims");
  require_rank(updates, windows.rank_of_windows);
  require(pick(updates.shape, windows.listing_axes) == windows.listing, "updates of shape ",
          updates.shape, " do not suit indices of shape ", context.input(1).shape);
  windows.lay_out(updates.shape, context.path());
  resize_like(context, updates, context.input(0).shape);
  return [windows,
          walk = Walk(windows.extents, windows.in_windows, windows.in_operand, context.path()),
          combine = combination_of<Number>(context, "update_computation_subgraph_index"),
          reader = Reader<Number>(), writer = Writer<Number>()](OpContext& op) mutable {
    Number* results = writer.begin(op.output(0)).data();
    std::ranges::copy(reader.read(op.input(0)), results);
    const std::span<const Number> terms = reader.read(op.input(2));
    windows.for_each(op.input(1), [&](size_t to, size_t from, bool was_inside) {
      if (was_inside && !terms.empty()) combine_into(walk, &terms[from], results + to, combine);
    });
    writer.finish(op.output(0));
  };
}

}  // namespace

Rows stablehlo_rows() {
  static constexpr Row kRows[] = {
      {OpCode::StablehloPad, stablehlo_pad},
      {OpCode::StablehloReduceWindow, by_input_type<reduce_window<float>, reduce_window<int64_t>>},
      {OpCode::StablehloGather, stablehlo_gather},
      {OpCode::StablehloScatter, by_input_type<scatter<float>, scatter<int64_t>>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
