#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace bitpress {

/// Counts values in bins that follow the float32 format: 128 to each power of two, so a bin is
/// under 1% of its values wide however far an outlier lies. Bin edges never move, which makes the
/// counts the same for any order of samples and any split over threads.
///
/// A bin's key is the upper half of its magnitudes' bits. Only the `kKeys` keys up to the largest
/// seen are kept; smaller magnitudes count as zero.
class Histogram {
 public:
  static constexpr int kKeysPerOctave = 128;
  static constexpr int kKeys = 24 * kKeysPerOctave;

  struct Bin {
    int32_t key = 0;  ///< Negated for negative values. 0 is the bin of zeros.
    uint64_t count = 0;

    /// Both are 0 for the bin of zeros.
    float low() const;
    float high() const;
    bool operator==(const Bin&) const = default;
  };

  /// NaNs, infinities and sentinels are left out.
  void add(std::span<const float> values);

  /// For loading. Refuses a key that no finite value has, as ErrorKind::BadData.
  void add_bins(std::span<const Bin> bins);

  void merge(const Histogram& other);

  /// The bins that are not empty, from the lowest values to the highest.
  std::vector<Bin> bins() const;

  bool operator==(const Histogram& other) const { return bins() == other.bins(); }

 private:
  void make_room_for(int32_t key);

  /// Two counts a key, positive first, from `first_key_` on. That key also takes all below it, and
  /// stands for zero.
  std::vector<uint64_t> counts_;
  int32_t first_key_ = 0;
};

}  // namespace bitpress
