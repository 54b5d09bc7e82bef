#pragma once

// Ops on two operands, element by element. Operands need Memory::kSlackBytes after them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/range.h"
#include "core/run/kernels/codes.h"
#include "core/run/kernels/fixed_point.h"

namespace bitpress::kernels {

/// How two operands line up with their result, with adjacent axes merged where they can be.
class Broadcast {
 public:
  /// Steps are in elements: 0 where an operand is repeated.
  struct Loop {
    size_t count = 1;
    size_t a_step = 0;
    size_t b_step = 0;
  };

  /// The two innermost loops, at one place of the outer ones. Inner steps are 0 or 1.
  struct Plane {
    size_t a = 0;
    size_t b = 0;
    size_t output = 0;
    Loop rows;
    Loop columns;
  };

  Broadcast() = default;

  /// Precondition: the shapes can be broadcast.
  Broadcast(const std::vector<int32_t>& a, const std::vector<int32_t>& b);

  size_t planes() const { return planes_; }
  Plane plane(size_t index) const;

  /// Calls `visit(index in a, index in b, index in the output)` for each element.
  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t index = 0; index < planes_; ++index) {
      const Plane p = plane(index);
      for (size_t row = 0; row < p.rows.count; ++row) {
        for (size_t i = 0; i < p.columns.count; ++i) {
          visit(p.a + row * p.rows.a_step + i * p.columns.a_step,
                p.b + row * p.rows.b_step + i * p.columns.b_step,
                p.output + row * p.columns.count + i);
        }
      }
    }
  }

 private:
  std::vector<Loop> loops_;  ///< Innermost first; at least two.
  size_t planes_ = 0;
};

/// Ops on one operand take a single value for b, and the last two ignore it.
enum class Elementwise : uint8_t { Add, Subtract, Multiply, Prelu, HardSwish, Copy };

/// Clamps to `limits`. With `finds_range`, gives the output's extremes.
Range map_floats(Elementwise op, const Broadcast& layout, const float* a, const float* b,
                 Range limits, bool finds_range, float* output);
Range map_floats_reference(Elementwise op, const Broadcast& layout, const float* a, const float* b,
                           Range limits, bool finds_range, float* output);

/// Any op but HardSwish on codes. Copy multiplies by b's scale. That may be negative but in sums.
struct CodeArithmetic {
  CodeArithmetic(Elementwise operation, const CodeFormat& left, const CodeFormat& right,
                 const CodeFormat& result);

  /// One result, as LiteRT's reference kernels compute it.
  int32_t exact(int32_t a_code, int32_t b_code) const;

  Elementwise op;
  CodeFormat a;
  CodeFormat b;
  CodeFormat output;

  /// Sums bring a and b to a common scale, with this many more bits, and then to the output's.
  /// Products use only the last multiplier, and Prelu the first where a is not negative.
  int extra_bits = 0;
  Multiplier a_multiplier;
  Multiplier b_multiplier;
  Multiplier output_multiplier;
};

void map_codes(const CodeArithmetic& arithmetic, const Broadcast& layout, const void* a,
               const void* b, void* output);
void map_codes_reference(const CodeArithmetic& arithmetic, const Broadcast& layout, const void* a,
                         const void* b, void* output);

/// A quicker map_codes for a Copy of int16 codes that clamps away every negative result.
bool can_rectify(const CodeArithmetic& arithmetic);
void rectify(const CodeArithmetic& arithmetic, std::span<const int16_t> codes, int16_t* output);

}  // namespace bitpress::kernels
