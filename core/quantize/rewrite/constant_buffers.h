#pragma once

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/quantize/plan/plan.h"

namespace bitpress {

/// The buffers of the plan's constants, each added when it is first needed.
class ConstantBuffers {
 public:
  struct Pair {
    BufferIndex data = kEmptyBuffer;
    BufferIndex scales = kEmptyBuffer;  ///< Where they are a tensor of their own.
  };

  ConstantBuffers(Model& model, const Plan& plan)
      : model_(model), plan_(plan), pairs_(plan.constants.size()) {}

  Pair of(ConstantIndex index) {
    Pair& pair = pairs_[index];
    if (pair.data == kEmptyBuffer) {
      const StoredConstant& constant = plan_.constants[index];
      pair.data =
          model_.buffers.add(type_of(index) == constant.type ? constant.data : unpacked(constant));
      if (constant.quantization.blocks) pair.scales = model_.buffers.add(constant.block_scales);
    }
    return pair;
  }

  TensorType type_of(ConstantIndex index) const {
    const TensorType type = plan_.constants[index].type;
    return plan_.stores_codes_as_int8 && type_row(type).bits < 8 ? TensorType::Int8 : type;
  }

  /// The scales of a table's rows, in `scale_encoding`.
  BufferIndex scales_of(ConstantIndex table) {
    BufferIndex& buffer = pairs_[table].scales;
    if (buffer != kEmptyBuffer) return buffer;
    const std::vector<float>& scales = plan_.constants[table].quantization.scales;
    const Encoding encoding = scale_encoding(table);
    if (!encoding.is_quantized())
      return buffer = model_.buffers.add(Data::copy_of(bytes_of(scales)));
    std::vector<int8_t> codes(scales.size());
    std::ranges::transform(scales, codes.begin(), [&](float scale) {
      return static_cast<int8_t>(std::lround(scale / encoding.scale) + encoding.zero_point);
    });
    return buffer = model_.buffers.add(Data::copy_of(bytes_of(codes)));
  }

  Encoding scale_encoding(ConstantIndex table) const {
    const float step = plan_.constants[table].scale_step;
    return step > 0 ? Encoding{TensorType::Int8, step, INT8_MIN} : Encoding{};
  }

 private:
  static Data unpacked(const StoredConstant& constant) {
    Memory codes(constant.elements);
    unpack_codes(constant.type, constant.data.load()->as<uint8_t>(), 0, codes.as<int8_t>());
    return Data(std::move(codes));
  }

  Model& model_;
  const Plan& plan_;
  IndexedVector<ConstantIndex, Pair> pairs_;
};

}  // namespace bitpress
