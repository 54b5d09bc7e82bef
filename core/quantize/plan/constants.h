#pragma once

#include <map>

#include "core/quantize/plan/planning.h"

namespace bitpress {

/// Adds constants to the plan: one copy for each encoding that a buffer is read in.
class ConstantPool {
 public:
  explicit ConstantPool(Planning& planning) : planning_(planning) {}

  /// A step of a shared job: chooses the scales that `weights` will need for these inputs of ops,
  /// which is what takes time in a large model.
  void choose_ahead(std::span<const std::pair<OpRef, size_t>> inputs);

  /// The op's weights in its planned format, by the recipe's algorithm. `input_scale` is that of a
  /// static op's data, and 0 otherwise; a scale widens where the bias or the sum would not fit.
  ConstantIndex weights(OpRef ref, size_t position, float input_scale);

  /// The op's bias, at the scale of its accumulators; zeros where it has none.
  ConstantIndex bias(OpRef ref, const Encoding& input, const std::vector<float>& weight_scales);

  /// A constant that is read like an activation.
  ConstantIndex operand(TensorRef ref, const Encoding& encoding);

  ConstantIndex add(StoredConstant constant) {
    return planning_.plan.constants.add(std::move(constant));
  }

 private:
  /// All that decides a stored form's bytes, besides the buffer.
  struct Key {
    Shape shape;
    WeightFormat format;
    Algorithm algorithm = Algorithm::MinMax;
    /// XNNPACK turns one scale into one a channel in place, so ops that share a tensor must agree.
    int channel_axis = 0;
    const void* chosen_by = nullptr;  ///< The statistics or the override that chose the numbers.
    std::vector<float> scale_floors;
    bool operator==(const Key&) const = default;
  };

  Key key_of(OpRef ref, const WeightRequest& request, const FixedWeight* fixed) const;
  Weight weight_at(TensorRef ref) const;
  WeightRequest request_for(OpRef ref, TensorRef weights) const;
  const FixedWeight* override_for(TensorRef ref, const WeightFormat& format) const;
  std::vector<float> scale_floors(OpRef ref, float input_scale, size_t scale_count) const;
  WeightChoice first_choice(TensorRef ref, const WeightRequest& request) const;
  ConstantIndex with_byte_scales(TensorRef ref, const WeightRequest& request, ConstantIndex table);
  ConstantIndex& entry(TensorRef ref, Key key);
  ConstantIndex store(const Weight& weight, const WeightFormat& format, const WeightChoice& choice);
  WeightChoice choose(const WeightRequest& request) const;

  Planning& planning_;
  std::map<std::pair<OpRef, size_t>, WeightChoice> chosen_ahead_;
  std::map<BufferIndex, std::vector<std::pair<Key, ConstantIndex>>> forms_;
  std::map<std::tuple<BufferIndex, Shape, TensorType, float, int32_t>, ConstantIndex> operands_;
  /// By the buffers of the bias and of its weights, its shape, its type and its scales.
  std::map<std::tuple<BufferIndex, BufferIndex, Shape, TensorType, std::vector<float>>,
           ConstantIndex>
      biases_;
};

}  // namespace bitpress
