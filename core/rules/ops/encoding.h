#pragma once

#include <cstdint>

#include "core/base/range.h"
#include "core/format/model/model.h"

namespace bitpress {

/// How an activation is stored: real = scale * (code - zero_point).
struct Encoding {
  TensorType type = TensorType::Float32;  ///< Float32 also stands for "left as it is".
  float scale = 0;
  int32_t zero_point = 0;

  bool is_quantized() const { return type != TensorType::Float32; }
  bool operator==(const Encoding&) const = default;
};

/// The real values of the lowest and the highest code.
Range range_of(const Encoding& encoding);

/// The uint8 encoding of the same values as an int8 one, and back. Others pass unchanged.
Encoding as_unsigned(const Encoding& encoding);
Encoding as_signed(const Encoding& encoding);

Quantization quantization_of(const Encoding& encoding);

/// The type and first scale of a quantized tensor; a plain Encoding for any other.
Encoding encoding_of(const Tensor& tensor);

}  // namespace bitpress
