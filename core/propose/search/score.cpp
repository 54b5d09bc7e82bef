#include "core/propose/search/score.h"

#include <algorithm>
#include <cmath>

namespace bitpress {
namespace {

/// Other samples vary as much as these, and a search favours the models that were lucky here.
constexpr double kMarginErrors = 2;
/// For the same reason, a search for an SNR stays this far inside the verdict's limits.
constexpr double kPassMarginDb = 2;

double power_of(double db) { return std::pow(10, db / 10); }

}  // namespace

Score score_of(const Model& candidate, const Scorer& scorer, const SearchRequest& request,
               const ProgressRange& progress, const Scorer::Shortcuts& shortcuts) {
  const SearchOptions& options = request.options;
  const Validation validation = scorer.compare(candidate, ticks_of(progress), shortcuts);
  const Widening aim = options.widening.value_or(Widening{.margin_db = kPassMarginDb});
  const Verdict verdict = judge(validation, {request.basis}, request.thresholds, aim.limits);
  const double margin_db = aim.margin_db;

  Score score{kFlawlessDb, kFlawlessDb, verdict.margin_db.value_or(kFlawlessDb) - margin_db};
  score.finding = verdict.finding;
  double count = 0;
  for (const OutputVerdict& output : verdict.outputs) {
    if (!output.fidelity || output.kind == OutputKind::Silent) continue;
    const Fidelity& figures = *output.fidelity;
    score.mean_db += (figures.snr_db - score.mean_db) / ++count;
    score.worst_db = std::min(score.worst_db, figures.snr_db);
    if (!options.has_quality_goal()) {
      score.relative_noise += power_of(-figures.snr_db);
      continue;
    }
    double shortfall_db = margin_db - output.smooth_margin_db;
    if (const auto& least_db = options.min_snr_db) {
      shortfall_db = std::max(shortfall_db, *least_db - figures.snr_db);
      score.surplus_db = std::min(
          score.surplus_db, figures.snr_db - kMarginErrors * figures.snr_error_db - *least_db);
    }
    score.relative_noise += power_of(shortfall_db);
  }
  return score;
}

}  // namespace bitpress
