#include "core/format/model/short_names.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "core/base/text.h"

namespace bitpress {
namespace {

constexpr size_t kLongestShortName = 64;
constexpr size_t kNameChecksumDigits = 4;
constexpr std::string_view kElision = "...";

/// FNV-1a, in base 36.
std::string name_checksum(std::string_view name) {
  uint32_t hash = 2166136261U;
  for (const char letter : name) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619U;
  std::string digits;
  for (; digits.size() < kNameChecksumDigits; hash /= 36)
    digits += "0123456789abcdefghijklmnopqrstuvwxyz"[hash % 36];
  return digits;
}

/// PyTorch's converter writes each module as "package.Class_attribute". Of those this keeps the
/// attributes, which are what the model's own code calls them; any other path stays as it is.
std::string without_classes(std::string_view path) {
  std::string attributes;
  std::string_view last_class;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view module(part);
    const size_t capital = module.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (capital == std::string_view::npos || !module.substr(0, capital).contains('.'))
      return std::string(path);
    last_class = module.substr(capital);
    const size_t underscore = last_class.find('_');
    if (underscore != std::string_view::npos)
      attributes += concat(attributes.empty() ? "" : ".", last_class.substr(underscore + 1));
  }
  return attributes.empty() ? std::string(last_class) : attributes;
}

/// The end of `text`, which says more than its beginning, cut between UTF-8 characters.
std::string ending_of(const std::string& text, size_t length) {
  if (text.size() <= length) return text;
  size_t start = text.size() - length + kElision.size();
  while (start < text.size() && (static_cast<uint8_t>(text[start]) & 0xC0) == 0x80) ++start;
  return concat(kElision, text.substr(start));
}

}  // namespace

std::string short_name(std::string_view name) {
  if (name.size() <= kLongestShortName) return std::string(name);
  // The names of fused ops are joined by semicolons. A counter or a suffix may follow the last.
  const size_t first_end = std::min(name.find(';'), name.size());
  const size_t last_end = std::min(name.rfind(';'), name.size());
  const std::string_view rest = name.substr(last_end);
  const bool has_suffix = !rest.contains('/') && !rest.contains('.');
  std::string place =
      concat(without_classes(name.substr(0, first_end)), has_suffix && rest != ";" ? rest : "");
  if (has_suffix && first_end == last_end && place.size() <= kLongestShortName) return place;
  return concat(ending_of(place, kLongestShortName - kNameChecksumDigits - 1), '~',
                name_checksum(name));
}

std::string quoted_name(std::string_view name) { return in_quotes(short_name(name)); }

ShortNames::ShortNames(const Model& model) {
  // A name that needs no shortening has the first claim on itself.
  struct Claim {
    bool is_reserved = false;
    int taken = 0;
  };
  std::unordered_map<std::string, Claim> claims;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) {
      if (tensor.name.size() <= kLongestShortName) claims[tensor.name] = {true, 1};
    }
  }
  for (const Subgraph& subgraph : model.subgraphs) {
    auto& names = names_.emplace_back();
    for (const Tensor& tensor : subgraph.tensors) {
      const std::string wanted = short_name(tensor.name);
      Claim& claim = claims[wanted];
      std::string name = wanted;
      if (claim.is_reserved && wanted == tensor.name) {
        claim.is_reserved = false;
      } else if (claim.taken == 0) {
        claim.taken = 1;
      } else {
        while (!claims.try_emplace(name, Claim{.taken = 1}).second)
          name = concat(wanted, '#', ++claim.taken);
      }
      names.push_back(std::move(name));
    }
  }
}

}  // namespace bitpress
