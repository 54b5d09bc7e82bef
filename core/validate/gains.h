#pragma once

// Equalization multiplies each channel of some inner tensors by a gain. The model records those
// gains, so that its tensors can still be compared with the original's.

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// A gain is 2^(step / 16).
inline constexpr int kGainStepsPerOctave = 16;
float gain_of_step(int step);

/// For gains along other axes than the last: the stored step of a gain of 1, and the highest rank.
inline constexpr int kUnitStep = 128;
inline constexpr size_t kMostGainAxes = 7;

/// For each element of a tensor, its place among values that differ only along some axes. Bit `a`
/// of `axes` stands for axis `a`.
std::vector<uint32_t> places_along(const Shape& shape, uint32_t axes);

/// The metadata entry "bitpress_gains": a version byte of 1, then for each tensor the FNV-1a hash
/// of its name and its count of steps (both little-endian uint32), and one byte a step. A count of
/// 0 stands for the same steps as the tensor before. The steps go along the last axis, unless the
/// count's top bit is set. Then its next seven bits are the axes, and kUnitStep is added to each.
class ChannelGains {
 public:
  ChannelGains() = default;

  /// An entry that is damaged, or of another version, is read as far as it makes sense.
  explicit ChannelGains(const Model& model);

  void set(std::string_view tensor_name, std::vector<uint8_t> steps);
  void set_along(std::string_view tensor_name, uint32_t axes, std::vector<uint8_t> steps);
  void write_to(Model& model) const;

  /// They repeat over the elements of the tensor, which has this shape. Empty when it has none.
  std::vector<float> of(const Tensor& tensor, const Shape& shape) const;

 private:
  struct Entry {
    uint32_t hash = 0;
    uint32_t form = 0;  ///< The top byte of the count.
    size_t steps = 0;   ///< A place in `steps_`.
  };

  void add(uint32_t hash, uint32_t form, std::vector<uint8_t> steps);

  std::vector<Entry> entries_;
  std::vector<std::vector<uint8_t>> steps_;
  std::map<uint32_t, size_t> positions_;
};

}  // namespace bitpress
