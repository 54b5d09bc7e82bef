#include "core/run/runtime/ops/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/half.h"
#include "core/format/model/decode.h"
#include "core/run/kernels/convert.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

using enum TensorType;

void quantize_value(std::span<const float> reals, Value& value) {
  const kernels::CodeFormat format = format_of(value);
  // The vector form would read past a ragged end, where `reals` need have no slack.
  const size_t whole = reals.size() - reals.size() % 8;
  kernels::quantize(reals.first(whole), format, value.bytes);
  kernels::quantize_reference(reals.subspan(whole), format,
                              value.bytes + whole * bytes_per_code(format.type));
}

template <class Stored, class Number, class Convert>
void store_each(std::span<const Number> numbers, Value& value, Convert convert) {
  std::ranges::transform(numbers, value.as<Stored>().data(), convert);
}

template <class Stored>
void store_low_bits(std::span<const int64_t> integers, Value& value) {
  store_each<Stored>(integers, value, [](int64_t x) { return static_cast<Stored>(x); });
}

void require_integers(const Value& value) {
  const TypeClass type_class = type_row(value.type).type_class;
  if (type_class != TypeClass::Signed && type_class != TypeClass::Unsigned && value.type != Bool) {
    refuse_type(value);
  }
}

}  // namespace

bool is_quantized(const Tensor& tensor) {
  return (tensor.type == Int8 || tensor.type == Uint8 || tensor.type == Int16) &&
         !tensor.quantization.scales.empty();
}

bool holds_reals(const Tensor& tensor) {
  return tensor.type == Float32 || tensor.type == Float16 || tensor.type == Bfloat16 ||
         is_quantized(tensor);
}

Affine affine_of(const Value& value) {
  const Quantization& quantization = value.quantization();
  require(quantization.scales.size() == 1 && quantization.zero_points.size() == 1, value, " has ",
          quantization.scales.size(), " scales where one is needed");
  const float scale = quantization.scales[0];
  const int64_t zero_point = quantization.zero_points[0];
  if (!(scale > 0) || std::isinf(scale)) {
    fail(ErrorKind::Malformed, printable(value), " has the scale ", scale);
  }
  require(zero_point >= lowest_code(value.type) && zero_point <= highest_code(value.type), value,
          " has the zero point ", zero_point, ", outside ", value.type);
  return {scale, static_cast<int32_t>(zero_point)};
}

void store_reals(std::span<const float> reals, Value& value) {
  switch (value.type) {
    case Float32: return store_each<float>(reals, value, [](float x) { return x; });
    case Float64: return store_each<double>(reals, value, [](float x) { return double{x}; });
    case Float16: return store_each<uint16_t>(reals, value, float_to_float16);
    case Bfloat16: return store_each<uint16_t>(reals, value, float_to_bfloat16);
    case Int8:
    case Uint8:
    case Int16: return quantize_value(reals, value);
    default: refuse_type(value);
  }
}

void store_integers(std::span<const int64_t> integers, Value& value) {
  require_integers(value);
  if (value.type == Bool)
    return store_each<uint8_t>(integers, value, [](int64_t x) { return x != 0; });
  switch (element_bytes(value)) {
    case 1: return store_low_bits<uint8_t>(integers, value);
    case 2: return store_low_bits<uint16_t>(integers, value);
    case 4: return store_low_bits<uint32_t>(integers, value);
    default: return store_low_bits<uint64_t>(integers, value);
  }
}

void fill_elements(Value& value, const void* element) {
  const size_t size = element_bytes(value);
  const auto* bytes = static_cast<const uint8_t*>(element);
  if (std::all_of(bytes, bytes + size, [&](uint8_t byte) { return byte == bytes[0]; })) {
    std::memset(value.bytes, bytes[0], value.size_bytes);
  } else if (value.elements > 0) {
    std::memcpy(value.bytes, bytes, size);
    for (size_t filled = size; filled < value.size_bytes; filled *= 2) {
      std::memcpy(value.bytes + filled, value.bytes, std::min(filled, value.size_bytes - filled));
    }
  }
}

std::span<const float> RealReader::read(const Value& value) {
  if (value.type == Float32) return value.as<float>();
  if (!is_float(value) && !is_quantized(value)) refuse_type(value);
  const std::span<float> copy = scratch_.resize(value.elements);
  if (is_quantized(value)) {
    kernels::dequantize(value.bytes, format_of(value), copy);
  } else {
    unpack_floats(value.type, value.view(), 0, copy);
  }
  return copy;
}

std::span<const int64_t> IntegerReader::read(const Value& value) {
  if (value.type == Int64) return value.as<int64_t>();
  require_integers(value);
  const std::span<int64_t> copy = scratch_.resize(value.elements);
  unpack_codes(value.type, value.view(), 0, copy);
  return copy;
}

std::span<float> RealWriter::begin(Value& value) {
  if (value.type == Float32) return value.as<float>();
  return scratch_.resize(value.elements);
}

void RealWriter::finish(Value& value) {
  if (value.type != Float32) store_reals(scratch_.numbers(), value);
}

std::span<int64_t> IntegerWriter::begin(Value& value) {
  if (value.type == Int64) return value.as<int64_t>();
  return scratch_.resize(value.elements);
}

void IntegerWriter::finish(Value& value) {
  if (value.type != Int64) store_integers(scratch_.numbers(), value);
}

}  // namespace bitpress::op_kernels
