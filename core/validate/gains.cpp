#include "core/validate/gains.h"

#include <array>
#include <cmath>
#include <cstring>

#include "core/format/model/edit.h"

namespace bitpress {
namespace {

constexpr std::string_view kEntryName = "bitpress_gains";
constexpr uint8_t kVersion = 1;

using Header = std::array<uint32_t, 2>;

uint32_t hash_of(std::string_view name) {
  uint32_t hash = 2166136261U;
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619U;
  return hash;
}

}  // namespace

float gain_of_step(uint8_t step) {
  return std::exp2(static_cast<float>(step) / kGainStepsPerOctave);
}

ChannelGains::ChannelGains(const Model& model) {
  const Data* entry = find_metadata(model, kEntryName);
  if (!entry || entry->empty()) return;
  const std::vector<uint8_t> bytes = entry->to_vector<uint8_t>();
  if (bytes[0] != kVersion) return;
  ByteView rest = ByteView(bytes).subspan(1);
  while (rest.size() >= sizeof(Header)) {
    Header header;
    std::memcpy(header.data(), rest.data(), sizeof header);
    const auto [hash, count] = header;
    rest = rest.subspan(sizeof header);
    if (count > rest.size() || (count == 0 && entries_.empty())) return;
    if (count > 0) entries_.emplace_back(hash, std::vector(rest.begin(), rest.begin() + count));
    positions_[hash] = entries_.size() - 1;
    rest = rest.subspan(count);
  }
}

void ChannelGains::set(std::string_view tensor_name, std::vector<uint8_t> steps) {
  positions_[hash_of(tensor_name)] = entries_.size();
  entries_.emplace_back(hash_of(tensor_name), std::move(steps));
}

void ChannelGains::write_to(Model& model) const {
  if (entries_.empty()) return;
  MemorySink sink;
  sink.bytes.push_back(kVersion);
  const std::vector<uint8_t>* previous = nullptr;
  for (const auto& [hash, steps] : entries_) {
    const bool repeats = previous && *previous == steps;
    sink.write(bytes_of(Header{hash, repeats ? 0 : static_cast<uint32_t>(steps.size())}));
    if (!repeats) sink.write(steps);
    previous = &steps;
  }
  set_metadata(model, kEntryName, Data::copy_of(sink.bytes));
}

std::vector<float> ChannelGains::of(const Tensor& tensor) const {
  const auto found = positions_.find(hash_of(tensor.name));
  if (found == positions_.end()) return {};
  const std::vector<uint8_t>& steps = entries_[found->second].second;
  if (tensor.shape.empty() || tensor.shape.back() != steps.size()) return {};
  std::vector<float> gains;
  for (const uint8_t step : steps) gains.push_back(gain_of_step(step));
  return gains;
}

}  // namespace bitpress
