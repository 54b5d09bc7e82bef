#pragma once

// Stored elements as numbers. Sub-byte types are packed with the first element in the lowest bits.

#include <cstdint>
#include <span>
#include <vector>

#include "core/format/model/model.h"
#include "core/format/model/parameter_grid.h"

namespace bitpress {

/// Integers, floats and bool; not strings, complex numbers, resources or variants.
bool is_numeric(TensorType type);

/// Elements from `first` on, widened. `bytes` need not be aligned; too few are refused.
/// The int8 form takes types of up to 8 bits but uint8, and the int64 form any integer or bool.
void unpack_codes(TensorType type, ByteView bytes, size_t first, std::span<int8_t> codes);
void unpack_codes(TensorType type, ByteView bytes, size_t first, std::span<int64_t> codes);

/// The same for any numeric type, with no scale applied.
void unpack_floats(TensorType type, ByteView bytes, size_t first, std::span<float> values);

/// The inverses. `bytes` must hold storage_bytes(type, codes.size()); spare bits become zero.
void pack_codes(TensorType type, std::span<const int8_t> codes, MutableByteView bytes);
void pack_codes(TensorType type, std::span<const int64_t> codes, MutableByteView bytes);

/// A tensor's scales and zero points, per tensor, per channel or in blocks, ready to apply.
/// It keeps no reference to the model.
class Dequantizer {
 public:
  Dequantizer(const Model& model, TensorRef ref);

  /// For a tensor that has another shape at run time.
  Dequantizer(const Model& model, TensorRef ref, const Shape& shape);

  /// The real values of the elements from `first` on, out of all the tensor's dense `bytes`.
  void decode(ByteView bytes, size_t first, std::span<float> values) const;

  /// The same, reading only the bytes it needs.
  void decode(const Data& data, uint64_t first, std::span<float> values) const;

  /// One value a tensor, channel or block; empty when the tensor is not quantized.
  const std::vector<float>& scales() const { return scales_; }
  const std::vector<int64_t>& zero_points() const { return zero_points_; }

 private:
  void decode_at(ByteView bytes, size_t skip, uint64_t first, std::span<float> values) const;

  TensorType type_;
  uint64_t elements_;
  ParameterGrid grid_;
  std::vector<float> scales_;
  std::vector<int64_t> zero_points_;
};

/// A constant's stored elements: exactly its shape's worth, with a sparse one filled out when read.
Data dense_data(const Model& model, const Tensor& tensor);

/// A numeric constant's real values as float32, computed piece by piece when read.
Data real_data(const Model& model, TensorRef ref);

/// The same, loaded.
std::vector<float> real_values(const Model& model, TensorRef ref);

/// The stored values of an integer or bool constant, such as a shape, an axis or a weight's codes.
std::vector<int64_t> integer_values(const Model& model, const Tensor& tensor);

}  // namespace bitpress
