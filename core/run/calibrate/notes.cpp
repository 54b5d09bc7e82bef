#include <algorithm>
#include <map>

#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/calibrate/calibrator.h"

namespace bitpress {
namespace {

/// When one sample counts as alone: among this many, it reaches this many times further than any
/// other. Inner tensors have heavier tails by nature, so they need more of both.
struct OutlierRule {
  int64_t samples;
  float ratio;
};
constexpr OutlierRule kInputOutlier{3, 8};
constexpr OutlierRule kInnerOutlier{20, 32};

Warning outlier_warning(const Model& model, const Reach& reach, std::string_view role) {
  return {"outlier-sample",
          concat("The range of ", role, " ", quoted_name(model[reach.tensor].name), " is set by ",
                 reach.origin, " alone: it reaches ", reach.first, ", and no other sample passes ",
                 reach.second, ". Remove that sample, or use the percentile range method.")};
}

std::vector<Warning> outlier_warnings(const Model& model, const CalibrationNotes& notes) {
  std::vector<Warning> warnings;
  const std::vector<SubgraphIndex> entries = entry_subgraphs(model);
  const Reach* worst_inner = nullptr;
  for (const Reach& reach : notes.reaches) {
    const auto [subgraph, tensor] = reach.tensor;
    if (!model.subgraphs.contains(subgraph)) continue;
    if (!model.subgraphs[subgraph].tensors.contains(tensor)) continue;
    const bool is_fed = is_input(model.subgraphs[subgraph], tensor) &&
                        std::ranges::find(entries, subgraph) != entries.end();
    const OutlierRule rule = is_fed ? kInputOutlier : kInnerOutlier;
    if (notes.samples < rule.samples || reach.second <= 0) continue;
    if (reach.first < rule.ratio * reach.second) continue;
    if (is_fed) {
      warnings.push_back(outlier_warning(model, reach, "input"));
    } else if (!worst_inner ||
               reach.first / reach.second > worst_inner->first / worst_inner->second) {
      worst_inner = &reach;
    }
  }
  if (warnings.empty() && worst_inner) {
    warnings.push_back(outlier_warning(model, *worst_inner, "tensor"));
  }
  return warnings;
}

std::optional<Warning> unvisited_warning(const Model& model, const Statistics& statistics) {
  constexpr int kNamed = 3;
  int count = 0;
  std::string names;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      for (const TensorIndex output : op.outputs) {
        const Tensor& tensor = subgraph.tensors[output];
        if (tensor.type != TensorType::Float32 || statistics.find(tensor.name)) continue;
        if (++count <= kNamed) names += concat(count > 1 ? ", " : "", quoted_name(tensor.name));
      }
    }
  }
  if (count == 0) return std::nullopt;
  return Warning{"unvisited-tensors",
                 concat("No sample gave a value to ", names,
                        count > kNamed ? concat(" and ", count - kNamed, " more tensors") : "",
                        ". A tensor without a range stays in float.")};
}

}  // namespace

void merge(CalibrationNotes& into, const CalibrationNotes& more) {
  into.samples += more.samples;
  std::map<TensorRef, Reach> reaches;
  for (const Reach& reach : into.reaches) reaches[reach.tensor] = reach;
  for (Reach other : more.reaches) {
    const auto [place, is_new] = reaches.try_emplace(other.tensor, other);
    if (is_new) continue;
    Reach& kept = place->second;
    if (other.first > kept.first) std::swap(kept, other);
    kept.second = std::max(kept.second, other.first);
  }
  into.reaches.clear();
  for (auto& [tensor, reach] : reaches) into.reaches.push_back(std::move(reach));
  for (const Warning& warning : more.warnings) {
    const bool is_known = std::ranges::contains(into.warnings, warning.message, &Warning::message);
    if (!is_known) into.warnings.push_back(warning);
  }
}

std::vector<Warning> calibration_warnings(const Model& model, const Statistics& statistics,
                                          const CalibrationNotes& notes) {
  std::vector<Warning> warnings = notes.warnings;
  for (Warning& warning : outlier_warnings(model, notes)) warnings.push_back(std::move(warning));
  if (auto unvisited = unvisited_warning(model, statistics)) warnings.push_back(*unvisited);
  return warnings;
}

}  // namespace bitpress
