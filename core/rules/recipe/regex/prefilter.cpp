#include "core/rules/recipe/regex/prefilter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace bitpress::regex {
namespace {

constexpr size_t kStretchBytes = sizeof(uint64_t);
constexpr uint32_t kNone = UINT32_MAX;

/// With fewer programs, trying them all is quicker than hashing a text.
constexpr size_t kFewPrograms = 16;

template <class Visit>
void for_each_hash(std::string_view text, size_t buckets, const Visit& visit) {
  for (size_t i = 0; i + kStretchBytes <= text.size(); ++i) {
    uint64_t stretch = 0;
    std::memcpy(&stretch, &text[i], kStretchBytes);
    visit(static_cast<size_t>((stretch * 0x9E3779B97F4A7C15U) >> (64 - std::countr_zero(buckets))));
  }
}

}  // namespace

Prefilter::Prefilter(std::span<const Program> programs, std::span<const std::string> texts) {
  if (programs.size() <= kFewPrograms) {
    always_.resize(programs.size());
    std::iota(always_.begin(), always_.end(), 0);
    return;
  }
  const size_t buckets = std::bit_ceil(std::clamp<size_t>(texts.size(), 16, 1 << 16) * 32);
  std::vector<uint32_t> counts(buckets);
  for (const std::string& text : texts) {
    for_each_hash(text, buckets, [&](size_t hash) { ++counts[hash]; });
  }
  first_filed_.assign(buckets, kNone);
  next_filed_.resize(programs.size());
  for (uint32_t index = 0; index < programs.size(); ++index) {
    size_t rarest = kNone;
    for_each_hash(programs[index].required_text, buckets, [&](size_t hash) {
      if (rarest == kNone || counts[hash] < counts[rarest]) rarest = hash;
    });
    if (rarest == kNone) {
      always_.push_back(index);
    } else {
      next_filed_[index] = first_filed_[rarest];
      first_filed_[rarest] = index;
    }
  }
}

std::vector<uint32_t> Prefilter::candidates(std::string_view text) const {
  std::vector<uint32_t> found = always_;
  if (first_filed_.empty()) return found;
  std::vector<size_t> hashes;
  for_each_hash(text, first_filed_.size(), [&](size_t hash) {
    if (first_filed_[hash] != kNone) hashes.push_back(hash);
  });
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  for (const size_t hash : hashes) {
    for (uint32_t i = first_filed_[hash]; i != kNone; i = next_filed_[i]) found.push_back(i);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace bitpress::regex
