#include "core/format/container/container_id.h"

#include <algorithm>
#include <random>

namespace bitpress {
namespace {

constexpr uint64_t kSampledBytes = 256;

}  // namespace

void renew_container_id(MutableByteView id, const std::map<size_t, Model>& models) {
  std::vector<uint32_t> facts(id.begin(), id.end());
  for (const auto& [index, model] : models) {
    for (const Data& buffer : model.buffers) {
      facts.push_back(static_cast<uint32_t>(buffer.size()));
      if (buffer.size() >= kSampledBytes)
        facts.append_range(buffer.slice(0, kSampledBytes).to_vector<uint32_t>());
    }
  }
  std::vector<uint32_t> digits(id.size());
  std::seed_seq(facts.begin(), facts.end()).generate(digits.begin(), digits.end());
  // Version 8 is for ids that their maker derives in its own way.
  constexpr std::string_view kForm = "xxxxxxxx-xxxx-8xxx-8xxx-xxxxxxxxxxxx";
  for (size_t at = 0; at < id.size(); ++at)
    id[at] = kForm[at] == 'x' ? "0123456789abcdef"[digits[at] >> 28] : kForm[at];
}

}  // namespace bitpress
