#include "core/rules/ops/encoding.h"

namespace bitpress {

Range range_of(const Encoding& encoding) {
  const auto real = [&](int64_t code) {
    return encoding.scale * static_cast<float>(code - encoding.zero_point);
  };
  return {real(lowest_code(encoding.type)), real(highest_code(encoding.type))};
}

Encoding as_unsigned(const Encoding& encoding) {
  if (encoding.type != TensorType::Int8) return encoding;
  return {TensorType::Uint8, encoding.scale, encoding.zero_point + 128};
}

Encoding as_signed(const Encoding& encoding) {
  if (encoding.type != TensorType::Uint8) return encoding;
  return {TensorType::Int8, encoding.scale, encoding.zero_point - 128};
}

Quantization quantization_of(const Encoding& encoding) {
  if (!encoding.is_quantized()) return {};
  return {.scales = {encoding.scale}, .zero_points = {encoding.zero_point}};
}

Encoding encoding_of(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  if (quantization.scales.empty() || tensor.type == TensorType::Float32) return {};
  return {tensor.type, quantization.scales[0], static_cast<int32_t>(quantization.zero_points[0])};
}

}  // namespace bitpress
