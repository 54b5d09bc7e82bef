#pragma once

// Checks and small readers that every kernel uses. A broken rule of the format is Malformed; a type
// that no kernel here takes is Unsupported.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/short_names.h"
#include "core/run/runtime/ops/rows.h"

namespace bitpress::op_kernels {

inline const char* printable(const char* text) { return text; }
inline int64_t printable(int64_t number) { return number; }
inline std::string printable(const Shape& shape) { return shape_text(shape); }
inline std::string printable(TensorType type) { return std::string(name_of(type)); }
inline std::string printable(const Value& value) { return quoted_name(value.tensor->name); }

/// The parts are turned into text only on failure. A Value stands for its name.
template <class... Parts>
[[gnu::always_inline]] inline void require(bool holds, const Parts&... parts) {
  if (!holds) fail(ErrorKind::Malformed, printable(parts)...);
}

[[noreturn]] void refuse_type(const Value& value);
void require_type(const Value& value, std::initializer_list<TensorType> types);
void require_same_type(const Value& a, const Value& b);
void require_rank(const Value& value, int lowest, int highest);
inline void require_rank(const Value& value, int rank) { require_rank(value, rank, rank); }
void require_shape(const Value& value, const Shape& shape);
void require_one_value(const Value& value);

/// For indices that come with the samples, such as tokens: ErrorKind::BadData.
[[noreturn]] void refuse_index(int64_t index, int64_t extent);
inline size_t checked_index(int64_t index, int64_t extent) {
  if (index < 0 || index >= extent) refuse_index(index, extent);
  return static_cast<size_t>(index);
}

/// Refuses sub-byte types.
size_t element_bytes(const Value& value);

/// The contents of an integer input that `prepare` needs.
std::vector<int64_t> integers_at(OpContext& context, int position);
int64_t integer_at(OpContext& context, int position);
Shape shape_at(OpContext& context, int position);

int32_t checked_extent(int64_t extent);

/// A negative axis counts from the end.
int checked_axis(int64_t axis, int rank);

/// The product of the extents from `first` up to `end`, of a Value's shape.
size_t extent_product(const Shape& shape, int first, int end);
inline size_t extent_product(const Shape& shape, int first) {
  return extent_product(shape, first, static_cast<int>(shape.size()));
}

/// The extents from `first` up to `end`, and two such lists end to end.
Shape axes_of(const Shape& shape, int first, int end = limits::kRank);
Shape operator+(Shape front, const Shape& back);

Shape broadcast_shape(const Shape& a, const Shape& b);

/// Sizes an output that must be of the type of `source`.
Value& resize_like(OpContext& context, const Value& source, const Shape& shape, int position = 0);

/// The real values that a fused activation lets through. Refuses TANH and SIGN_BIT.
Range activation_range(Activation activation);

inline bool is_fast(const OpContext& context) { return context.path() == KernelPath::Fast; }

}  // namespace bitpress::op_kernels
