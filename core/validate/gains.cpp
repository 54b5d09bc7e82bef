#include "core/validate/gains.h"

#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/format/model/edit.h"

namespace bitpress {
namespace {

constexpr std::string_view kEntryName = "bitpress_gains";
constexpr uint8_t kVersion = 1;

constexpr int kFormShift = 24;
constexpr uint32_t kHasAxes = 1U << kMostGainAxes;

using Header = std::array<uint32_t, 2>;

uint32_t hash_of(std::string_view name) {
  uint32_t hash = 2166136261U;
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619U;
  return hash;
}

}  // namespace

float gain_of_step(int step) { return std::exp2(static_cast<float>(step) / kGainStepsPerOctave); }

std::vector<uint32_t> places_along(const Shape& shape, uint32_t axes) {
  std::vector<uint32_t> places{0};
  places.reserve(element_count(shape));
  uint32_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const bool differs = axis < kMostGainAxes && (axes >> axis & 1U) != 0;
    const size_t inner = places.size();
    places.resize(inner * shape[axis]);
    for (size_t at = inner; at < places.size(); ++at)
      places[at] = places[at - inner] + (differs ? stride : 0);
    if (differs) stride *= shape[axis];
  }
  return places;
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
    const uint32_t count = header[1] % (1U << kFormShift);
    rest = rest.subspan(sizeof header);
    if (count > rest.size() || (count == 0 && entries_.empty())) return;
    add(header[0], header[1] >> kFormShift, {rest.begin(), rest.begin() + count});
    rest = rest.subspan(count);
  }
}

void ChannelGains::add(uint32_t hash, uint32_t form, std::vector<uint8_t> steps) {
  if (steps_.empty() || (!steps.empty() && steps != steps_.back()))
    steps_.push_back(std::move(steps));
  positions_[hash] = entries_.size();
  entries_.push_back({hash, form, steps_.size() - 1});
}

void ChannelGains::set(std::string_view tensor_name, std::vector<uint8_t> steps) {
  add(hash_of(tensor_name), 0, std::move(steps));
}

void ChannelGains::set_along(std::string_view tensor_name, uint32_t axes,
                             std::vector<uint8_t> steps) {
  add(hash_of(tensor_name), kHasAxes | axes, std::move(steps));
}

void ChannelGains::write_to(Model& model) const {
  if (entries_.empty()) return;
  MemorySink sink;
  sink.bytes.push_back(kVersion);
  size_t previous = SIZE_MAX;
  for (const auto& [hash, form, place] : entries_) {
    const ByteView steps = std::exchange(previous, place) == place ? ByteView() : steps_[place];
    sink.write(bytes_of(Header{hash, form << kFormShift | static_cast<uint32_t>(steps.size())}));
    sink.write(steps);
  }
  set_metadata(model, kEntryName, Data::copy_of(sink.bytes));
}

std::vector<float> ChannelGains::of(const Tensor& tensor, const Shape& shape) const {
  const auto found = positions_.find(hash_of(tensor.name));
  if (found == positions_.end() || shape.empty()) return {};
  const Entry& entry = entries_[found->second];
  const bool has_axes = (entry.form & kHasAxes) != 0;
  std::vector<float> gains;
  for (const int step : steps_[entry.steps])
    gains.push_back(gain_of_step(has_axes ? step - kUnitStep : step));
  if (!has_axes) return shape.back() == gains.size() ? gains : std::vector<float>();
  const std::vector<uint32_t> places = places_along(shape, entry.form);
  if (places.empty() || places.back() + 1 != gains.size()) return {};
  std::vector<float> all;
  all.reserve(places.size());
  for (const uint32_t place : places) all.push_back(gains[place]);
  return all;
}

}  // namespace bitpress
