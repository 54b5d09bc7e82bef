// Ops that fold a tensor along axes.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "core/run/kernels/fixed_point.h"
#include "core/run/runtime/ops/curves.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/walk.h"

namespace bitpress::op_kernels {
namespace {

struct Reduction {
  /// Sizes the output.
  explicit Reduction(OpContext& context) {
    const Value& input = context.input(0);
    Shape kept = input.shape;
    std::vector<bool> is_folded(input.rank());
    for (const int64_t listed : integers_at(context, 1)) {
      if (input.rank() == 0) break;
      const int axis = checked_axis(listed, input.rank());
      terms *= std::exchange(kept[axis], 1);
      is_folded[axis] = true;
    }
    Shape shape;
    for (int axis = 0; axis < input.rank(); ++axis) {
      if (!is_folded[axis] || context.options().flag("keep_dims")) shape.push_back(kept[axis]);
    }
    resize_like(context, input, shape);
    walk = broadcast_walk(input.shape, input.shape, kept, context.path());
  }

  /// result = combine(result, element) for each element, in the order of the input.
  template <class Element, class Result, class Combine>
  void fold(const Element* elements, Result* results, Combine combine) const {
    const Walk::Axis inner = walk.inner;
    walk.for_each_row([=](ptrdiff_t from, ptrdiff_t to) {
      const Element* __restrict row = elements + from;
      Result* __restrict into = results + to;
      if (inner.b == 0) {
        Result result = *into;
        for (ptrdiff_t i = 0; i < inner.extent; ++i) result = combine(result, row[i]);
        *into = result;
      } else {
        for (ptrdiff_t i = 0; i < inner.extent; ++i) into[i] = combine(into[i], row[i]);
      }
    });
  }

  Walk walk;
  int64_t terms = 1;  ///< For each result.
};

template <class Number, class Combine>
Run fold_from(OpContext& context, Number start, Combine combine) {
  return [=, reduction = Reduction(context), reader = Reader<Number>(),
          writer = Writer<Number>()](OpContext& op) mutable {
    const std::span<Number> results = writer.begin(op.output(0));
    std::ranges::fill(results, start);
    reduction.fold(reader.read(op.input(0)).data(), results.data(), combine);
    writer.finish(op.output(0));
  };
}

template <class Number>
Run sum_numbers(OpContext& context, bool is_mean) {
  return [is_mean, reduction = Reduction(context), reader = Reader<Number>(),
          writer = Writer<Number>()](OpContext& op) mutable {
    const Number* terms = reader.read(op.input(0)).data();
    const std::span<Number> sums = writer.begin(op.output(0));
    std::ranges::fill(sums, 0);
    if constexpr (std::is_same_v<Number, float>) {
      const Walk& walk = reduction.walk;
      if (walk.inner.b == 0) {
        walk.for_each_row([&](ptrdiff_t from, ptrdiff_t to) {
          sums[to] += sum_of({terms + from, static_cast<size_t>(walk.inner.extent)}, op.path());
        });
      } else {
        reduction.fold(terms, sums.data(), kSum);
      }
    } else {
      reduction.fold(terms, sums.data(), kSum);
    }
    if (is_mean && reduction.terms > 0) {
      for (Number& sum : sums) sum /= static_cast<Number>(reduction.terms);
    }
    writer.finish(op.output(0));
  };
}

/// Takes the division by `terms` into the multiplier, keeping as many bits as LiteRT does.
kernels::Multiplier divided(kernels::Multiplier multiplier, int64_t terms) {
  const int shift = std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(terms))) - 1,
                             31 + multiplier.shift);
  return {static_cast<int32_t>((int64_t{multiplier.mantissa} << shift) / terms),
          multiplier.shift - shift};
}

int64_t output_code(int64_t steps, Affine affine, TensorType type) {
  return std::clamp(steps + affine.zero_point, lowest_code(type), highest_code(type));
}

/// The sums have 32 bits and wrap around, as LiteRT's do.
Run sum_codes(OpContext& context, bool is_mean) {
  const Reduction reduction(context);
  const Affine from = affine_of(context.input(0));
  const Affine to = affine_of(context.output(0));
  kernels::Multiplier multiplier = kernels::quantize_multiplier(double{from.scale} / to.scale);
  if (is_mean && reduction.terms > 0) multiplier = divided(multiplier, reduction.terms);
  return [=, sums = std::vector<uint32_t>(), writer = IntegerWriter()](OpContext& op) mutable {
    const Value& input = op.input(0);
    Value& output = op.output(0);
    sums.assign(output.elements, static_cast<uint32_t>(-from.zero_point * reduction.terms));
    const std::plus<uint32_t> plus;
    if (input.type == TensorType::Int8)
      reduction.fold(input.as<int8_t>().data(), sums.data(), plus);
    if (input.type == TensorType::Uint8)
      reduction.fold(input.as<uint8_t>().data(), sums.data(), plus);
    if (input.type == TensorType::Int16)
      reduction.fold(input.as<int16_t>().data(), sums.data(), plus);
    const int64_t lowest = lowest_code(output.type);
    const int64_t highest = highest_code(output.type);
    std::ranges::transform(sums, writer.begin(output).begin(), [&](uint32_t sum) {
      return std::clamp(
          int64_t{kernels::requantize(static_cast<int32_t>(sum), multiplier)} + to.zero_point,
          lowest, highest);
    });
    writer.finish(output);
  };
}

template <bool kIsMean>
Run sum(OpContext& context) {
  const Value& input = context.input(0);
  if (is_quantized(input)) return sum_codes(context, kIsMean);
  return is_float(input) ? sum_numbers<float>(context, kIsMean)
                         : sum_numbers<int64_t>(context, kIsMean);
}

/// Rescales after every factor, by the n-th root of what the whole product needs.
Run multiply_codes(OpContext& context) {
  const Reduction reduction(context);
  const Affine from = affine_of(context.input(0));
  const Affine to = affine_of(context.output(0));
  const kernels::Multiplier multiplier = kernels::quantize_multiplier(
      from.scale /
      std::pow(double{to.scale}, 1.0 / static_cast<double>(std::max<int64_t>(reduction.terms, 1))));
  return [=, reader = IntegerReader(), writer = IntegerWriter()](OpContext& op) mutable {
    constexpr int64_t kNoFactor = INT64_MIN;
    const std::span<int64_t> products = writer.begin(op.output(0));
    std::ranges::fill(products, kNoFactor);
    reduction.fold(reader.read(op.input(0)).data(), products.data(),
                   [&](int64_t product, int64_t code) -> int64_t {
                     const int64_t factor = code - from.zero_point;
                     return product == kNoFactor
                                ? factor
                                : kernels::requantize_wide(product * factor, multiplier);
                   });
    for (int64_t& product : products) {
      const int64_t steps = product == kNoFactor
                                ? saturating_cast<int32_t>(std::round(1 / to.scale))
                                : kernels::requantize_wide(product, multiplier);
      product = output_code(steps, to, op.output(0).type);
    }
    writer.finish(op.output(0));
  };
}

Run product(OpContext& context) {
  const Value& input = context.input(0);
  if (is_quantized(input)) return multiply_codes(context);
  return is_float(input) ? fold_from(context, 1.F, kProduct)
                         : fold_from(context, int64_t{1}, kProduct);
}

constexpr float kLargestFloat = std::numeric_limits<float>::max();

Run maximum(OpContext& context) {
  const Value& input = context.input(0);
  if (is_float(input)) return fold_from(context, -kLargestFloat, kLarger);
  return fold_from(context, input.type == TensorType::Bool ? 0 : lowest_code(input.type), kLarger);
}

Run minimum(OpContext& context) {
  const Value& input = context.input(0);
  if (is_float(input)) return fold_from(context, kLargestFloat, kSmaller);
  return fold_from(context, input.type == TensorType::Bool ? 1 : highest_code(input.type),
                   kSmaller);
}

template <Prepare kFold>
Run with_checked_type(OpContext& context) {
  using enum TensorType;
  require_type(context.input(0),
               {Float32, Float16, Bfloat16, Int8, Uint8, Int16, Int32, Int64, Bool});
  return kFold(context);
}

template <class Number>
Run running_sum(OpContext& context) {
  const Value& input = context.input(0);
  const int axis = checked_axis(integer_at(context, 1), input.rank());
  resize_like(context, input, input.shape);
  return [length = static_cast<size_t>(input.shape[axis]),
          stride = extent_product(input.shape, axis + 1),
          is_exclusive = context.options().flag("exclusive"),
          is_reversed = context.options().flag("reverse"), reader = Reader<Number>(),
          writer = Writer<Number>()](OpContext& op) mutable {
    const std::span<const Number> terms = reader.read(op.input(0));
    const std::span<Number> sums = writer.begin(op.output(0));
    for (size_t block = 0; block < terms.size(); block += length * stride) {
      for (size_t first = block; first < block + stride; ++first) {
        Number before = 0;
        for (size_t step = 0; step < length; ++step) {
          const size_t at = first + (is_reversed ? length - 1 - step : step) * stride;
          const Number after = add(before, terms[at]);
          sums[at] = is_exclusive ? before : after;
          before = after;
        }
      }
    }
    writer.finish(op.output(0));
  };
}

}  // namespace

Rows reduce_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Mean, sum<true>},
      {OpCode::Sum, sum<false>},
      {OpCode::ReduceProd, product},
      {OpCode::ReduceMax, with_checked_type<maximum>},
      {OpCode::ReduceMin, with_checked_type<minimum>},
      {OpCode::ReduceAny, with_checked_type<maximum>},
      {OpCode::ReduceAll, with_checked_type<minimum>},
      {OpCode::Cumsum, by_input_type<running_sum<float>, running_sum<int64_t>>},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
