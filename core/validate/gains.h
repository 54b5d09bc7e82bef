#pragma once

// Equalization multiplies each channel of some inner tensors by a gain. The model records those
// gains, so that its tensors can still be compared with the original's.

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// A gain is 2^(step / 16), for a step from 0 to 255.
inline constexpr int kGainStepsPerOctave = 16;
float gain_of_step(uint8_t step);

/// The metadata entry "bitpress_gains": a version byte of 1, then for each tensor the FNV-1a hash
/// of its name and its channel count (both little-endian uint32), and one step a channel. A count
/// of 0 stands for the same steps as the tensor before.
class ChannelGains {
 public:
  ChannelGains() = default;

  /// An entry that is damaged, or of another version, is read as far as it makes sense.
  explicit ChannelGains(const Model& model);

  void set(std::string_view tensor_name, std::vector<uint8_t> steps);
  void write_to(Model& model) const;

  /// One a channel of the last axis; empty when the tensor has none.
  std::vector<float> of(const Tensor& tensor) const;

 private:
  std::vector<std::pair<uint32_t, std::vector<uint8_t>>> entries_;
  std::map<uint32_t, size_t> positions_;
};

}  // namespace bitpress
