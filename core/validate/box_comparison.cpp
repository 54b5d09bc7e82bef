#include "core/validate/box_comparison.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

/// A box may reach past the picture's edge, but not by a whole picture.
constexpr float kLargestShare = 2;

bool is_in_pixels(const CountedBox& counted) {
  return std::ranges::max(counted.box.corners) > kLargestShare;
}

/// The post-processing op gives each corner's y first. Detectors that pack rows give x first.
void put_x_first(std::vector<CountedBox>& boxes) {
  for (CountedBox& counted : boxes) {
    const auto [top, left, bottom, right] = counted.box.corners;
    counted.box.corners = {left, top, right, bottom};
  }
}

}  // namespace

std::vector<BoxComparison> compare_boxes(const Model& reference, SubgraphIndex subgraph,
                                         std::vector<OutputValues> expected,
                                         std::vector<OutputValues> found) {
  const std::vector<TensorIndex>& ports = reference.subgraphs[subgraph].outputs;
  if (expected.size() != ports.size() || found.size() != ports.size()) {
    fail(ErrorKind::BadData, "Each model must have one array for each output, which makes ",
         ports.size(), ", but they have ", expected.size(), " and ", found.size(), ".");
  }
  for (size_t position = 0; position < ports.size(); ++position) {
    found[position].real.resize(expected[position].real.size());
    make_comparable(expected[position].real, found[position].real);
  }
  const auto position_of = [&](const WatchedOutput& output) -> size_t {
    return std::ranges::find(ports, output.tensor.tensor) - ports.begin();
  };
  const auto compared = [&](const WatchedOutput& output) {
    const size_t position = position_of(output);
    return Compared{expected[position].shape, expected[position].real, found[position].real};
  };

  const std::vector<WatchedOutput> watched = watched_outputs(reference, {}, {});
  std::vector<BoxComparison> comparisons;
  for (const WatchedOutput& output : watched) {
    if (output.use != WatchedUse::Port || output.tensor.subgraph != subgraph) continue;
    Observation seen{compared(output), output.facts};
    const bool is_list = output.facts.role == OutputRole::BoxList;
    if (is_list) {
      for (const size_t other : output.companions)
        seen.companions.push_back(compared(watched[other]));
    }
    const std::optional<BoxLayout> layout = BoxLayout::of(seen);
    if (!layout) continue;
    BoxComparison& comparison = comparisons.emplace_back(position_of(output));
    comparison.reference = counted_boxes(*layout, seen, false);
    comparison.candidate = counted_boxes(*layout, seen, true);
    // A ruined result may put its boxes anywhere, so the original's tell the unit if it has any.
    comparison.is_in_pixels = std::ranges::any_of(
        comparison.reference.empty() ? comparison.candidate : comparison.reference, is_in_pixels);
    if (!is_list) continue;
    put_x_first(comparison.reference);
    put_x_first(comparison.candidate);
  }
  return comparisons;
}

}  // namespace bitpress
