#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/format/model/short_names.h"
#include "core/quantize/weights/groups.h"
#include "core/quantize/weights/rounding.h"
#include "core/quantize/weights/weights.h"

namespace bitpress {
namespace {

/// Turns any part of a weight into stored bytes.
class Encoder {
 public:
  Encoder(const Weight& weight, const WeightFormat& format, const WeightChoice& choice)
      : values_(weight.values),
        type_(format.type),
        bits_(type_row(format.type).bits),
        layout_(weight, format),
        scales_(choice.scales),
        zero_points_(choice.zero_points.begin(), choice.zero_points.end()),
        block_scales_(choice.block_scales.load()) {
    if (type_ == TensorType::Float16) return;
    limits_ = code_limits(format.type, format.symmetric);
    zero_points_.resize(scales_.size());
    const size_t count = scales_.empty() ? block_scales_->as<uint16_t>().size() : scales_.size();
    if (static_cast<int64_t>(count) != layout_.groups) {
      fail(ErrorKind::Internal, "Tensor ", quoted_name(weight.name), " needs ", layout_.groups,
           " scales, but was given ", count);
    }
  }

  int64_t elements() const { return layout_.elements; }
  int bits() const { return bits_; }

  /// The float values of `count` elements from `first`, or of as many as there are.
  Memory read(int64_t first, int64_t count) const {
    Memory piece(std::min(count, layout_.elements - first) * sizeof(float));
    values_.read(first * sizeof(float), piece.as<uint8_t>());
    return piece;
  }

  void encode(int64_t first, std::span<const float> values, MutableByteView into) const {
    if (type_ == TensorType::Float16) {
      narrow_to_float16(values, reinterpret_cast<uint16_t*>(into.data()));
    } else if (bits_ > 8 || type_ == TensorType::Uint8) {
      encode_one_by_one(first, values, into);
    } else if (bits_ == 8) {
      round(first, values, into.data());
    } else {
      Memory codes(values.size());
      round(first, values, codes.data());
      std::ranges::copy(pack_in_place(codes.as<uint8_t>(), bits_), into.begin());
    }
  }

  /// What the bytes that `encode` gave stand for.
  std::vector<float> decode(int64_t first, std::span<const float> values, ByteView stored) const {
    std::vector<float> reals(values.size());
    if (type_ == TensorType::Float16) {
      for (size_t i = 0; i < reals.size(); ++i) reals[i] = float16_to_float(field(stored, i));
      return reals;
    }
    const int sign = type_ == TensorType::Uint8 ? 0 : 1 << (bits_ - 1);
    for_each_value(first, values, [&](size_t i, float scale, float zero_point) {
      reals[i] = scale * (static_cast<float>((field(stored, i) ^ sign) - sign) - zero_point);
    });
    return reals;
  }

 private:
  uint16_t field(ByteView stored, size_t index) const {
    if (bits_ == 16) return static_cast<uint16_t>(stored[2 * index] | stored[2 * index + 1] << 8);
    return (stored[index * bits_ / 8] >> (index * bits_ % 8)) & ((1 << bits_) - 1);
  }

  /// Calls `visit(stretch, scales, zero_points)`, with the parameters from the stretch's group on.
  template <class Visit>
  void with_parameters(int64_t first, std::span<const float> values, const Visit& visit) const {
    for_each_stretch(layout_, first, values, [&](const Stretch& stretch) {
      if (!scales_.empty()) {
        return visit(stretch, &scales_[stretch.first_group], &zero_points_[stretch.first_group]);
      }
      std::vector<float> scales((stretch.values.size() + stretch.run - 1) / stretch.run);
      const uint16_t* halves = &block_scales_->as<uint16_t>()[stretch.first_group];
      std::transform(halves, halves + scales.size(), scales.begin(), float16_to_float);
      visit(stretch, scales.data(), nullptr);
    });
  }

  template <class Visit>
  void for_each_value(int64_t first, std::span<const float> values, const Visit& visit) const {
    with_parameters(first, values, [&](const Stretch& s, const float* scales, const float* zeros) {
      for (size_t i = 0, group = 0; i < s.values.size(); ++group) {
        for (const size_t end = std::min(i + s.run, s.values.size()); i < end; ++i) {
          visit(s.offset + i, scales[group], zeros ? zeros[group] : 0);
        }
      }
    });
  }

  void round(int64_t first, std::span<const float> values, uint8_t* codes) const {
    with_parameters(first, values, [&](const Stretch& s, const float* scales, const float* zeros) {
      round_to_codes(s.values, s.run, scales, zeros, limits_,
                     reinterpret_cast<int8_t*>(codes + s.offset));
    });
  }

  /// For the types that only the small constants beside activations take.
  void encode_one_by_one(int64_t first, std::span<const float> values, MutableByteView into) const {
    const size_t width = bits_ / 8;
    for_each_value(first, values, [&](size_t i, float scale, float zero_point) {
      const int32_t code = nearest_code(values[i], scale, zero_point, limits_);
      std::copy_n(reinterpret_cast<const uint8_t*>(&code), width, &into[i * width]);
    });
  }

  Data values_;
  TensorType type_;
  int bits_;
  GroupLayout layout_;
  CodeLimits limits_;
  std::vector<float> scales_;
  std::vector<float> zero_points_;
  std::shared_ptr<const Memory> block_scales_;
};

void add_error(std::span<const float> values, std::span<const float> reals, WeightError& error) {
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    if (!(std::abs(value) < kSentinelMagnitude)) continue;
    error.signal += value * value;
    error.noise += (value - reals[i]) * (value - reals[i]);
  }
}

}  // namespace

Data encode_weight(const Weight& weight, const WeightFormat& format, const WeightChoice& choice) {
  if (!choice.codes.empty()) return choice.codes;
  const auto encoder = std::make_shared<const Encoder>(weight, format, choice);
  const int bits = encoder->bits();
  const auto compute = [encoder, bits](uint64_t offset, MutableByteView into) {
    const auto first = static_cast<int64_t>(offset * 8 / bits);
    const Memory values = encoder->read(first, into.size() * 8 / bits);
    encoder->encode(first, values.as<float>(), into);
  };
  return computed_data(storage_bytes(format.type, encoder->elements()), (bits + 7) / 8,
                       kPieceElements * bits / 8, compute);
}

WeightError measure_weight_error(const Weight& weight, const WeightFormat& format,
                                 const WeightChoice& choice, int64_t element_budget) {
  constexpr int64_t kSampleElements = 4096;
  const Encoder encoder(weight, format, choice);
  const int64_t budget = std::max(element_budget, kSampleElements);
  const int64_t stride = (1 + (encoder.elements() - 1) / budget) * kSampleElements;
  WeightError error;
  for (int64_t first = 0; first < encoder.elements(); first += stride) {
    const Memory piece = encoder.read(first, kSampleElements);
    const auto values = piece.as<float>();
    Memory stored(storage_bytes(format.type, static_cast<int64_t>(values.size())));
    if (choice.codes.empty()) {
      encoder.encode(first, values, stored.as<uint8_t>());
    } else {
      choice.codes.read(first * encoder.bits() / 8, stored.as<uint8_t>());
    }
    add_error(values, encoder.decode(first, values, stored.as<uint8_t>()), error);
  }
  return error;
}

}  // namespace bitpress
