#pragma once

// From float estimates to codes. Only for core/run/kernels.

#include <bit>

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {

/// Five float roundings put an estimate at most 2^-22 of its terms' magnitudes off.
inline constexpr float kRelativeError = 0x1.4p-22F;

/// Turns steps from the zero point into codes. Adding 1.5 * 2^23 leaves the nearest integer in the
/// low bits of a float, which is quicker than WASM's saturating conversion.
class CodeRounder {
 public:
  explicit CodeRounder(const CodeFormat& format)
      : lowest_(simd::splat(static_cast<float>(format.lowest - format.zero_point))),
        highest_(simd::splat(static_cast<float>(format.highest - format.zero_point))),
        rounder_(simd::splat(kRounder + static_cast<float>(format.zero_point))) {}

  /// NaN becomes the lowest.
  [[gnu::always_inline]] F32x4 clamp(F32x4 steps) const {
    return simd::min(highest_, simd::max(lowest_, steps));
  }

  /// For clamped steps. A tie goes either way.
  [[gnu::always_inline]] I16x8 codes(F32x4 low, F32x4 high) const {
    return simd::narrow(simd::bits_as<I32x4>(low + rounder_) - bits_,
                        simd::bits_as<I32x4>(high + rounder_) - bits_);
  }

  /// The square of the rounding error, plus `negative_margin`. For an estimate that is off by at
  /// most e, and a `negative_margin` of e - 1/4, a negative result proves its code right.
  [[gnu::always_inline]] F32x4 excess(F32x4 steps, F32x4 negative_margin) const {
    const F32x4 error = steps - ((steps + rounder_) - rounder_);
    return simd::multiply_add(error, error, negative_margin);
  }

 private:
  static constexpr float kRounder = 0x1.8p23F;

  F32x4 lowest_;
  F32x4 highest_;
  F32x4 rounder_;
  I32x4 bits_ = opaque<I32x4>(kRounder);
};

/// The estimates that are too near a tie to trust. They are noted now and redone after the loop,
/// since a call inside it would cost the loop its registers.
class NearTies {
 public:
  static constexpr size_t kMostGroups = 256;
  using Notes = std::array<uint32_t, kMostGroups>;

  explicit NearTies(Notes& notes) : first_(notes.data()), next_(first_) {}

  /// For the group of eight from `index`, which is under 2^24.
  [[gnu::always_inline]] void check(size_t index, const std::array<F32x4, 2>& excess) {
    const auto low = simd::bits_as<I32x4>(excess[0]);
    const auto high = simd::bits_as<I32x4>(excess[1]);
    if (sign_bits(low & high) == 0xF) [[likely]]
      return;
    *next_++ = (index << 8) | (sign_bits(~high) << 4) | sign_bits(~low);
  }

  /// Calls `redo(group's index, lane)`.
  template <class Redo>
  [[gnu::always_inline]] void for_each(Redo redo) const {
    for (const uint32_t* note = first_; note != next_; ++note) {
      for (uint32_t lanes = *note & 0xFF; lanes != 0; lanes &= lanes - 1)
        redo(*note >> 8, std::countr_zero(lanes));
    }
  }

 private:
  [[gnu::always_inline]] static uint32_t sign_bits(I32x4 lanes) {
#ifdef __wasm_simd128__
    return __builtin_wasm_bitmask_i32x4(lanes);
#else
    return __builtin_reduce_or((lanes < 0) & I32x4{1, 2, 4, 8});
#endif
  }

  uint32_t* first_;
  uint32_t* next_;
};

/// Sign operations on a mask that stays in a register.
class Signs {
 public:
  [[gnu::always_inline]] F32x4 abs(F32x4 value) const {
    return simd::bits_as<F32x4>(simd::bits_as<I32x4>(value) & ~mask_);
  }

  /// `factor` times the sign of `value`.
  [[gnu::always_inline]] F32x4 times_sign(F32x4 factor, F32x4 value) const {
    return simd::bits_as<F32x4>(simd::bits_as<I32x4>(factor) ^
                                (simd::bits_as<I32x4>(value) & mask_));
  }

 private:
  I32x4 mask_ = opaque<I32x4>(-0.0F);
};

}  // namespace bitpress::kernels
