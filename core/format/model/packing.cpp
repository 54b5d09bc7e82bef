// The functions of decode.h that convert between stored elements and numbers.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/format/model/decode.h"

namespace bitpress {
namespace {

/// The two 8-bit floats: E5M2 is the upper half of a float16; E4M3 has no infinity and one NaN.
float float8_e5m2_to_float(uint8_t bits) {
  return float16_to_float(static_cast<uint16_t>(bits << 8));
}

float float8_e4m3_to_float(uint8_t bits) {
  if ((bits & 0x7F) == 0x7F) return std::numeric_limits<float>::quiet_NaN();
  return float16_to_float(static_cast<uint16_t>((bits & 0x80) << 8 | (bits & 0x7F) << 7)) * 0x1p8F;
}

template <class Stored, class Number, class Convert>
void convert_each(const uint8_t* bytes, size_t first, std::span<Number> numbers, Convert convert) {
  bytes += first * sizeof(Stored);
  for (size_t i = 0; i < numbers.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, bytes + i * sizeof stored, sizeof stored);
    numbers[i] = convert(stored);
  }
}

template <class Stored, class Number>
void widen(const uint8_t* bytes, size_t first, std::span<Number> numbers) {
  convert_each<Stored>(bytes, first, numbers,
                       [](Stored stored) { return static_cast<Number>(stored); });
}

template <int kBits, bool kIsSigned, class Number>
void widen_packed(const uint8_t* bytes, size_t first, std::span<Number> numbers) {
  constexpr size_t kPerByte = 8 / kBits;
  constexpr int kSign = kIsSigned ? 1 << (kBits - 1) : 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t position = first + i;
    const int bits =
        (bytes[position / kPerByte] >> (position % kPerByte * kBits)) & ((1 << kBits) - 1);
    numbers[i] = static_cast<Number>((bits ^ kSign) - kSign);
  }
}

template <class Number>
void unpack_integers(TensorType type, const uint8_t* bytes, size_t first,
                     std::span<Number> numbers) {
  using enum TensorType;
  switch (type) {
    case Int2: return widen_packed<2, true>(bytes, first, numbers);
    case Int4: return widen_packed<4, true>(bytes, first, numbers);
    case Uint4: return widen_packed<4, false>(bytes, first, numbers);
    case Int8: return widen<int8_t>(bytes, first, numbers);
    case Bool:
    case Uint8: return widen<uint8_t>(bytes, first, numbers);
    case Int16: return widen<int16_t>(bytes, first, numbers);
    case Uint16: return widen<uint16_t>(bytes, first, numbers);
    case Int32: return widen<int32_t>(bytes, first, numbers);
    case Uint32: return widen<uint32_t>(bytes, first, numbers);
    case Int64: return widen<int64_t>(bytes, first, numbers);
    case Uint64: return widen<uint64_t>(bytes, first, numbers);
    default:
      fail(ErrorKind::Unsupported, "Values of type ", name_of(type),
           " cannot be read as such numbers");
  }
}

void require_bytes(TensorType type, size_t size_bytes, uint64_t elements) {
  const uint64_t needed = storage_bytes(type, static_cast<int64_t>(elements));
  if (needed > size_bytes) {
    fail(ErrorKind::Malformed, elements, ' ', name_of(type), " values need ", needed,
         " bytes, but there are ", size_bytes);
  }
}

template <class Code>
void pack(TensorType type, std::span<const Code> codes, MutableByteView bytes) {
  require_bytes(type, bytes.size(), codes.size());
  const int bits = type_row(type).bits;
  if (bits == 0 || bits > 64) fail(ErrorKind::Internal, name_of(type), " holds no codes");
  if (bits >= 8) {
    const auto size = static_cast<size_t>(bits / 8);
    for (size_t i = 0; i < codes.size(); ++i) {
      const auto code = static_cast<uint64_t>(int64_t{codes[i]});
      for (size_t byte = 0; byte < size; ++byte)
        bytes[i * size + byte] = static_cast<uint8_t>(code >> (8 * byte));
    }
    return;
  }
  const auto per_byte = static_cast<size_t>(8 / bits);
  for (size_t start = 0, byte = 0; start < codes.size(); start += per_byte, ++byte) {
    int packed = 0;
    for (size_t i = std::min(start + per_byte, codes.size()); i-- > start;) {
      packed = packed << bits | static_cast<int>(codes[i] & ((1 << bits) - 1));
    }
    bytes[byte] = static_cast<uint8_t>(packed);
  }
}

}  // namespace

bool is_numeric(TensorType type) {
  return type_row(type).type_class != TypeClass::Other || type == TensorType::Bool;
}

void unpack_codes(TensorType type, ByteView bytes, size_t first, std::span<int8_t> codes) {
  require_bytes(type, bytes.size(), uint64_t{first} + codes.size());
  unpack_integers(type, bytes.data(), first, codes);
}

void unpack_codes(TensorType type, ByteView bytes, size_t first, std::span<int64_t> codes) {
  require_bytes(type, bytes.size(), uint64_t{first} + codes.size());
  unpack_integers(type, bytes.data(), first, codes);
}

void unpack_floats(TensorType type, ByteView bytes, size_t first, std::span<float> values) {
  require_bytes(type, bytes.size(), uint64_t{first} + values.size());
  const uint8_t* stored = bytes.data();
  using enum TensorType;
  switch (type) {
    case Float32: return widen<float>(stored, first, values);
    case Float64: return widen<double>(stored, first, values);
    case Float16:
      return convert_each<uint16_t>(stored, first, values,
                                    [](uint16_t bits) { return float16_to_float(bits); });
    case Bfloat16: return convert_each<uint16_t>(stored, first, values, bfloat16_to_float);
    case Float8E4M3: return convert_each<uint8_t>(stored, first, values, float8_e4m3_to_float);
    case Float8E5M2: return convert_each<uint8_t>(stored, first, values, float8_e5m2_to_float);
    default: return unpack_integers(type, stored, first, values);
  }
}

void pack_codes(TensorType type, std::span<const int8_t> codes, MutableByteView bytes) {
  pack(type, codes, bytes);
}

void pack_codes(TensorType type, std::span<const int64_t> codes, MutableByteView bytes) {
  pack(type, codes, bytes);
}

}  // namespace bitpress
