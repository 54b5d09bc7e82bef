#include "core/validate/text_check.h"

#include <cmath>
#include <random>

namespace bitpress {
namespace {

constexpr size_t kSyntheticWindows = 2;
constexpr size_t kSyntheticTokens = 64;
constexpr size_t kLongWindowTokens = 1024;

/// The first ids are special tokens. Padding is among them, which a prefill skips.
constexpr size_t kSpecialIds = 4;

/// Tokenizers number the common tokens first, so low ids are drawn more often.
TokenWindows synthetic_windows(const WindowGraph& graph) {
  std::mt19937 random;  // With its default seed, so every run gives the same.
  const auto first = static_cast<double>(std::min(kSpecialIds, graph.vocabulary() / 2));
  const auto end = static_cast<double>(graph.vocabulary());
  TokenWindows windows(kSyntheticWindows);
  for (std::vector<int32_t>& ids : windows) {
    while (ids.size() < std::min(kSyntheticTokens, graph.context())) {
      const double unit = std::ldexp(random(), -32);
      ids.push_back(static_cast<int32_t>(first + std::pow(unit, 4) * (end - first)));
    }
  }
  return windows;
}

}  // namespace

TextCheck::TextCheck(const LanguageModel& original, const Companions& companions,
                     TokenWindows windows, Basis basis, Progress progress)
    : companions_(companions),
      basis_(windows.empty() ? Basis::Synthetic : basis),
      progress_(std::move(progress)),
      scorer_(original,
              windows.empty() ? synthetic_windows(WindowGraph(original)) : std::move(windows)) {}

Measurement TextCheck::measure(const Model& result, StopsEarly /*stops_early*/) const {
  const auto total = static_cast<double>(sample_count());
  const auto tick = [&](double share) { progress_("validate", std::round(share * total), total); };
  return {scorer_.score({result, companions_}, tick).validation()};
}

std::optional<std::vector<int32_t>> long_window(const LanguageModel& model,
                                                const TokenWindows& windows) {
  const size_t length = WindowGraph(model, {kLongWindowTokens}).context();
  if (use_for(windows).most_tokens >= length) return std::nullopt;
  std::vector<int32_t> ids = windows.front();
  for (size_t next = 1; ids.size() < length; ++next) {
    // A start token belongs at the start alone.
    const std::span<const int32_t> more = windows[next % windows.size()];
    ids.append_range(more.subspan(more.size() > 1 && more.front() == ids.front() ? 1 : 0));
  }
  ids.resize(length);
  return ids;
}

}  // namespace bitpress
