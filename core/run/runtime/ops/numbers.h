#pragma once

// Tensors of any numeric type as float32 or as int64, so that a kernel is written once for reals
// and once for integers. A tensor that is of that type already is used in place.

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "core/base/memory.h"
#include "core/run/runtime/ops/rows.h"

namespace bitpress::op_kernels {

/// real = scale * (code - zero_point)
struct Affine {
  float scale = 1;
  int32_t zero_point = 0;
  bool operator==(const Affine&) const = default;
};

/// Whether it holds 8- or 16-bit codes with a scale.
bool is_quantized(const Tensor& tensor);
inline bool is_quantized(const Value& value) { return is_quantized(*value.tensor); }

/// Whether it is quantized, float32, float16 or bfloat16.
bool holds_reals(const Tensor& tensor);
inline bool holds_reals(const Value& value) { return holds_reals(*value.tensor); }

/// Refuses a tensor without exactly one positive, finite scale and a zero point in its type.
Affine affine_of(const Value& value);

/// Toward zero, with NaN as 0: a plain cast is undefined out of range.
template <class Integer>
Integer saturating_cast(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  return __builtin_isnan(value) ? 0 : static_cast<Integer>(value);
}

/// Quantizes with ties away from zero, or narrows. Precondition: as many reals as elements.
void store_reals(std::span<const float> reals, Value& value);

/// Keeps the low bits of each; bool takes any value but 0 as true.
void store_integers(std::span<const int64_t> integers, Value& value);

/// Sets every element to the one at `element`.
void fill_elements(Value& value, const void* element);

/// Up to eight times the size of its tensor, so it is a Memory, which refuses what cannot fit.
template <class Number>
class ConvertedCopy {
 public:
  std::span<Number> resize(size_t elements) {
    const uint64_t size_bytes = uint64_t{elements} * sizeof(Number);
    if (!block_ || block_->size() < size_bytes) {
      block_.reset();
      block_ = std::make_shared<Memory>(size_bytes);
    }
    elements_ = elements;
    return numbers();
  }
  std::span<Number> numbers() { return block_->as<Number>().first(elements_); }

 private:
  // Shared only because a Run must be copyable.
  std::shared_ptr<Memory> block_;
  size_t elements_ = 0;
};

class RealReader {
 public:
  std::span<const float> read(const Value& value);

 private:
  ConvertedCopy<float> scratch_;
};

class IntegerReader {
 public:
  std::span<const int64_t> read(const Value& value);

 private:
  ConvertedCopy<int64_t> scratch_;
};

/// Write to what `begin` returns, then call `finish`.
class RealWriter {
 public:
  std::span<float> begin(Value& value);
  void finish(Value& value);

 private:
  ConvertedCopy<float> scratch_;
};

class IntegerWriter {
 public:
  std::span<int64_t> begin(Value& value);
  void finish(Value& value);

 private:
  ConvertedCopy<int64_t> scratch_;
};

/// The reader and writer of float or int64_t, for kernels that are templates over the two.
template <class Number>
using Reader = std::conditional_t<std::is_same_v<Number, float>, RealReader, IntegerReader>;
template <class Number>
using Writer = std::conditional_t<std::is_same_v<Number, float>, RealWriter, IntegerWriter>;

inline bool is_float(const Value& value) {
  return type_row(value.type).type_class == TypeClass::Float;
}

/// Chooses between the two forms of such a kernel by its first input.
template <Prepare kForFloats, Prepare kForIntegers>
Run by_input_type(OpContext& context) {
  return is_float(context.input(0)) ? kForFloats(context) : kForIntegers(context);
}

/// Sums and products that wrap around for integers, where overflow would be undefined.
inline float add(float a, float b) { return a + b; }
inline float multiply(float a, float b) { return a * b; }
inline int64_t add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
inline int64_t multiply(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

inline constexpr auto kSum = [](auto a, auto b) { return add(a, b); };
inline constexpr auto kProduct = [](auto a, auto b) { return multiply(a, b); };
inline constexpr auto kLarger = [](auto a, auto b) { return a < b ? b : a; };
inline constexpr auto kSmaller = [](auto a, auto b) { return b < a ? b : a; };

}  // namespace bitpress::op_kernels
