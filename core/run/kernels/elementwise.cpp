#include "core/run/kernels/elementwise.h"

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

/// For floats and vectors of them alike.
template <Elementwise kOp, class T>
[[gnu::always_inline]] inline T apply(T a, T b) {
  if constexpr (kOp == Elementwise::Add) return a + b;
  if constexpr (kOp == Elementwise::Subtract) return a - b;
  if constexpr (kOp == Elementwise::Multiply) return a * b;
  if constexpr (kOp == Elementwise::Prelu) return a < T{} ? a * b : a;
  if constexpr (kOp == Elementwise::HardSwish) {
    const T one = T{} + 1.0F;
    const T ramp = a * (1.0F / 6) + 0.5F;
    const T positive = ramp < T{} ? T{} : ramp;
    return a * (one < positive ? one : positive);
  }
  return a;
}

/// Calls `visit.operator()<op>()`.
template <class Visitor>
void with_op(Elementwise op, Visitor visit) {
  switch (op) {
    case Elementwise::Add: return visit.template operator()<Elementwise::Add>();
    case Elementwise::Subtract: return visit.template operator()<Elementwise::Subtract>();
    case Elementwise::Multiply: return visit.template operator()<Elementwise::Multiply>();
    case Elementwise::Prelu: return visit.template operator()<Elementwise::Prelu>();
    case Elementwise::HardSwish: return visit.template operator()<Elementwise::HardSwish>();
    case Elementwise::Copy: return visit.template operator()<Elementwise::Copy>();
  }
}

/// A repeated operand is read from a vector of copies that never advances, so one loop serves all.
template <Elementwise kOp>
[[gnu::noinline]] void map_plane(const Broadcast::Plane plane, const float* a, const float* b,
                                 FloatFinish& finish, float* output) {
  constexpr size_t kVectors = 4;
  const auto [count, a_step, b_step] = plane.columns;
  for (size_t row = 0; row < plane.rows.count; ++row, output += count) {
    const float* left = a + row * plane.rows.a_step;
    const float* right = b + row * plane.rows.b_step;
    const F32x4 repeated = simd::splat(a_step == 0 ? *left : *right);
    const auto* copies = reinterpret_cast<const float*>(&repeated);
    if (a_step == 0) {
      left = copies;
    } else if (b_step == 0) {
      right = copies;
    }
    const auto at = [&] [[gnu::always_inline]] (size_t i) {
      return apply<kOp>(simd::load(left + i * a_step), simd::load(right + i * b_step));
    };

    size_t i = 0;
    for (; i + 4 * kVectors <= count; i += 4 * kVectors) {
      std::array<F32x4, kVectors> values;
      BITPRESS_UNROLL for (size_t k = 0; k < kVectors; ++k) values[k] = at(i + 4 * k);
      finish.apply(values);
      BITPRESS_UNROLL for (size_t k = 0; k < kVectors; ++k)
          simd::store(output + i + 4 * k, values[k]);
    }
    for (; i + 4 <= count; i += 4) simd::store(output + i, finish.apply(at(i)));
    for (; i < count; ++i)
      output[i] = finish.apply(simd::splat(apply<kOp>(left[i * a_step], right[i * b_step])))[0];
  }
}

}  // namespace

Broadcast::Broadcast(const std::vector<int32_t>& a, const std::vector<int32_t>& b) : planes_(1) {
  size_t a_stride = 1;
  size_t b_stride = 1;
  for (size_t axis = 1; axis <= std::max(a.size(), b.size()); ++axis) {
    const size_t a_extent = axis <= a.size() ? a[a.size() - axis] : 1;
    const size_t b_extent = axis <= b.size() ? b[b.size() - axis] : 1;
    const Loop loop{a_extent == 1 ? b_extent : a_extent, a_extent == 1 ? 0 : a_stride,
                    b_extent == 1 ? 0 : b_stride};
    a_stride *= a_extent;
    b_stride *= b_extent;
    if (loop.count == 0) planes_ = 0;
    if (loop.count == 1) continue;
    if (!loops_.empty() && (loops_.back().a_step == 0) == (loop.a_step == 0) &&
        (loops_.back().b_step == 0) == (loop.b_step == 0)) {
      loops_.back().count *= loop.count;
    } else {
      loops_.push_back(loop);
    }
  }
  if (loops_.size() < 2) loops_.resize(2, {1, 1, 1});
  for (size_t i = 2; i < loops_.size(); ++i) planes_ *= loops_[i].count;
}

Broadcast::Plane Broadcast::plane(size_t index) const {
  Plane plane{0, 0, index * loops_[0].count * loops_[1].count, loops_[1], loops_[0]};
  for (size_t i = 2; i < loops_.size(); ++i) {
    plane.a += index % loops_[i].count * loops_[i].a_step;
    plane.b += index % loops_[i].count * loops_[i].b_step;
    index /= loops_[i].count;
  }
  return plane;
}

Range map_floats(Elementwise op, const Broadcast& layout, const float* a, const float* b,
                 Range limits, bool finds_range, float* output) {
  FloatFinish finish(limits, finds_range);
  for (size_t index = 0; index < layout.planes(); ++index) {
    const Broadcast::Plane plane = layout.plane(index);
    with_op(op, [&]<Elementwise kOp> {
      map_plane<kOp>(plane, a + plane.a, b + plane.b, finish, output + plane.output);
    });
  }
  return finish.range();
}

Range map_floats_reference(Elementwise op, const Broadcast& layout, const float* a, const float* b,
                           Range limits, bool /*finds_range*/, float* output) {
  Range range;
  layout.for_each([&](size_t left, size_t right, size_t index) {
    with_op(op, [&]<Elementwise kOp> {
      output[index] = clamp_keeping_nan(apply<kOp>(a[left], b[right]), limits);
    });
    range.include({output[index], output[index]});
  });
  return range;
}

}  // namespace bitpress::kernels
