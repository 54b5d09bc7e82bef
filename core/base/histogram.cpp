#include "core/base/histogram.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/base/error.h"
#include "core/base/range.h"

namespace bitpress {
namespace {

constexpr int32_t kMagnitudeBits = 0x7FFFFFFF;
constexpr auto kSentinelBits = std::bit_cast<int32_t>(kSentinelMagnitude);
constexpr int kKeyShift = 16;

float magnitude_at(int32_t key) { return std::bit_cast<float>(key << kKeyShift); }

int32_t largest_key(std::span<const float> values) {
  int32_t largest = 0;
  for (const float value : values) {
    const int32_t magnitude = std::bit_cast<int32_t>(value) & kMagnitudeBits;
    largest = std::max(largest, magnitude < kSentinelBits ? magnitude : 0);
  }
  return largest >> kKeyShift;
}

}  // namespace

float Histogram::Bin::low() const { return key < 0 ? -magnitude_at(1 - key) : magnitude_at(key); }

float Histogram::Bin::high() const {
  if (key == 0) return 0;
  return key < 0 ? -magnitude_at(-key) : magnitude_at(key + 1);
}

void Histogram::make_room_for(int32_t key) {
  counts_.resize(size_t{2} * kKeys);
  const int32_t shift = key - (first_key_ + kKeys - 1);
  if (shift <= 0) return;
  std::vector<uint64_t> moved(counts_.size());
  for (int32_t slot = 0; slot < 2 * kKeys; ++slot) {
    moved[std::max(slot - 2 * shift, 0)] += counts_[slot];
  }
  counts_ = std::move(moved);
  first_key_ += shift;
}

void Histogram::add(std::span<const float> values) {
  make_room_for(largest_key(values));
  uint64_t* const counts = counts_.data();
  const int32_t first_key = first_key_;
  for (const float value : values) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const auto magnitude = static_cast<int32_t>(bits & kMagnitudeBits);
    if (magnitude >= kSentinelBits) continue;
    const auto row = static_cast<uint32_t>(std::max((magnitude >> kKeyShift) - first_key, 0));
    ++counts[2 * row + (bits >> 31U)];
  }
}

void Histogram::add_bins(std::span<const Bin> bins) {
  constexpr int32_t kLastKey = kSentinelBits >> kKeyShift;
  if (bins.empty()) return;
  int32_t largest = 0;
  for (const Bin& bin : bins) {
    if (bin.key < -kLastKey || bin.key > kLastKey) {
      fail(ErrorKind::BadData, "A histogram has a bin numbered ", bin.key, "; bins run from ",
           -kLastKey, " to ", kLastKey, ".");
    }
    largest = std::max(largest, std::abs(bin.key));
  }
  // Once for all: making room moves every count.
  make_room_for(largest);
  for (const Bin& bin : bins)
    counts_[2 * std::max(std::abs(bin.key) - first_key_, 0) + (bin.key < 0 ? 1 : 0)] += bin.count;
}

void Histogram::merge(const Histogram& other) {
  if (other.counts_.empty()) return;
  make_room_for(other.first_key_ + kKeys - 1);
  add_bins(other.bins());
}

std::vector<Histogram::Bin> Histogram::bins() const {
  std::vector<Bin> bins;
  if (counts_.empty()) return bins;
  const auto list = [&](int32_t key, uint64_t count) {
    if (count > 0) bins.push_back({key, count});
  };
  for (int32_t row = kKeys - 1; row > 0; --row) list(-(first_key_ + row), counts_[2 * row + 1]);
  list(0, counts_[0] + counts_[1]);
  for (int32_t row = 1; row < kKeys; ++row) list(first_key_ + row, counts_[size_t{2} * row]);
  return bins;
}

}  // namespace bitpress
