#include "core/validate/verdict.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace bitpress {
namespace {

constexpr double kFlawlessDb = 200;
/// The loss of accuracy, in points, that the limits on class scores stand for.
constexpr double kUsualAccuracyDrop = 1;
/// With this many labels, the accuracy itself says more than the scores do.
constexpr int64_t kDecidingLabels = 200;
constexpr double kUsualMetricDrop = 0.01;

std::string percent_text(double share) { return concat(decimal_text(100 * share, 1), "%"); }

/// For an error that grows with the noise's power.
double room_db(double found, double allowed) {
  if (found <= 0) return kFlawlessDb;
  return allowed <= 0 ? -kFlawlessDb : std::min(10 * std::log10(allowed / found), kFlawlessDb);
}

/// For a count of changed answers, which grows with the noise's amplitude.
double count_room_db(double found, double allowed) {
  return std::clamp(2 * room_db(found - 1e-9, allowed), -kFlawlessDb, kFlawlessDb);
}

/// Holds one output to its limits.
class OutputJudge {
 public:
  OutputJudge(const OutputFigures& figures, const Validation& validation,
              const Thresholds& thresholds, const Limits& limits)
      : figures_(figures),
        accuracy_(figures.is_labelled ? validation.accuracy : std::nullopt),
        thresholds_(thresholds),
        limits_(limits),
        verdict_{figures, "", kFlawlessDb, kFlawlessDb} {}

  OutputVerdict run(Basis basis) && {
    if (!figures_.is_finite) {
      check(-kFlawlessDb, "NaN or infinity", "the original has numbers");
    } else if (figures_.kind == OutputKind::State) {
      verdict_.finding = "a state, whose error shows in the other outputs";
    } else if (figures_.kind == OutputKind::Derived) {
      verdict_.finding = "judged by the tensors that it is computed from";
    } else if (figures_.kind == OutputKind::Silent) {
      verdict_.finding = "zero on every sample in the original";
    } else if (figures_.kind == OutputKind::Tokens) {
      check_tokens();
    } else if (check_thresholds()) {
      check_accuracy_drop();
    } else if (!is_real(basis) || thresholds_.has_metric) {
      check_snr(limits_.synthetic_snr_db);
      // Any tokens are fair input, and an offset that all their logits share flatters the SNR.
      if (figures_.scores_tokens && !thresholds_.has_metric)
        check_divergence(limits_.token_divergence);
      check_accuracy_drop();
    } else {
      check_own_terms();
    }
    if (figures_.is_carried) verdict_.finding += " with the state carried";
    return std::move(verdict_);
  }

 private:
  bool has_answers() const { return figures_.answers > 0; }

  void check(double margin_db, const std::string& found, const std::string& demand,
             bool is_smooth = true) {
    verdict_.finding += concat(verdict_.finding.empty() ? "" : ", ", found,
                               margin_db < 0 ? concat(" (", demand, ")") : "");
    verdict_.margin_db = std::min(verdict_.margin_db, margin_db);
    if (is_smooth) verdict_.smooth_margin_db = std::min(verdict_.smooth_margin_db, margin_db);
  }

  void check_snr(double least_db) {
    check(figures_.snr_db - least_db, concat("SNR ", snr_text(figures_.snr_db)),
          concat("under ", least_db));
  }

  void check_cosine(double least) {
    check(room_db(1 - figures_.cosine, 1 - least),
          concat("cosine ", decimal_text(figures_.cosine, 4)), concat("under ", least));
  }

  void check_divergence(double most) {
    check(room_db(figures_.divergence, most),
          concat("softmax KL ", decimal_text(figures_.divergence, 4)), concat("over ", most));
  }

  /// Whether the caller gave any that applies.
  bool check_thresholds() {
    if (thresholds_.min_snr_db) check_snr(*thresholds_.min_snr_db);
    if (thresholds_.min_cosine) check_cosine(*thresholds_.min_cosine);
    if (thresholds_.max_divergence && figures_.kind == OutputKind::Classes) {
      check_divergence(*thresholds_.max_divergence);
    }
    return !verdict_.finding.empty();
  }

  void check_labels(double points, double slack) {
    check(count_room_db(100 * (accuracy_->reference - accuracy_->candidate - slack), points),
          concat("top-1 from ", percent_text(accuracy_->reference), " to ",
                 percent_text(accuracy_->candidate)),
          concat("more than ", points, points == 1 ? " point lost" : " points lost"), false);
  }

  void check_agreement(double most, double slack) {
    check(count_room_db(1 - figures_.agreement - slack, most),
          concat(percent_text(figures_.agreement), " the same answer"),
          concat("under ", percent_text(1 - most)), false);
  }

  /// The caller's bound holds for the samples as they are, with no allowance for chance.
  void check_accuracy_drop() {
    if (!thresholds_.max_accuracy_drop) return;
    if (accuracy_) {
      check_labels(*thresholds_.max_accuracy_drop, 0);
    } else if (has_answers()) {
      check_agreement(*thresholds_.max_accuracy_drop / 100, 0);
    }
  }

  /// Our own bounds on counts allow for chance, by two standard errors.
  void check_answers() {
    const auto& drop = thresholds_.max_accuracy_drop;
    const double widening = std::max(drop.value_or(0) / kUsualAccuracyDrop, 1.0);
    check_accuracy_drop();
    if (accuracy_) {
      const auto count = static_cast<double>(accuracy_->samples);
      if (!drop) check_labels(kUsualAccuracyDrop, 2 * std::sqrt(accuracy_->changed / count));
      if (drop && accuracy_->samples >= kDecidingLabels) return;
    }
    // Many tokens are near ties.
    if (!drop && !figures_.scores_tokens) {
      const double most = limits_.disagreement;
      check_agreement(most, 2 * std::sqrt(most * (1 - most) / figures_.answers));
    }
    if (figures_.kind != OutputKind::Classes) return;
    check_divergence(limits_.divergence * widening);
    // Scores that lie close together can be all noise at a small divergence.
    check_snr(limits_.class_snr_db - 10 * std::log10(widening));
  }

  /// Many tokens are near ties, so the KL says more than the agreement does.
  void check_tokens() {
    const bool has_own_limit = check_thresholds() && !thresholds_.max_divergence;
    const double most = thresholds_.max_divergence.value_or(limits_.token_divergence);
    check(has_own_limit ? kFlawlessDb : room_db(figures_.divergence, most),
          concat("next-token KL ", decimal_text(figures_.divergence, 4)), concat("over ", most));
    verdict_.finding += concat(", perplexity from ", decimal_text(figures_.perplexity.first, 1),
                               " to ", decimal_text(figures_.perplexity.second, 1));
    check_agreement(thresholds_.max_accuracy_drop.value_or(100) / 100, 0);
  }

  void check_own_terms() {
    if (has_answers()) return check_answers();
    if (figures_.kind == OutputKind::Embedding) return check_cosine(limits_.cosine);
    check_accuracy_drop();
    check_snr(limits_.snr_db);
    if (!figures_.column_snr_db) return;
    check(*figures_.column_snr_db - limits_.column_snr_db,
          concat(snr_text(*figures_.column_snr_db), " against the spread of column ",
                 figures_.column),
          concat("under ", limits_.column_snr_db));
  }

  const OutputFigures& figures_;
  std::optional<LabelAccuracy> accuracy_;
  const Thresholds& thresholds_;
  const Limits& limits_;
  OutputVerdict verdict_;
};

bool is_judged(const OutputVerdict& output) { return output.figures.kind < OutputKind::State; }

void require_classes(const Validation& validation, const Thresholds& thresholds) {
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(validation.figures, holds);
  };
  if (thresholds.max_accuracy_drop &&
      !any([](const OutputFigures& output) { return output.answers > 0 || output.is_labelled; })) {
    fail(ErrorKind::BadArgument,
         "A bound on the accuracy needs labels, or an output that holds class scores.");
  }
  if (thresholds.max_divergence && !any([](const OutputFigures& output) {
        return output.kind == OutputKind::Classes || output.kind == OutputKind::Tokens;
      })) {
    fail(ErrorKind::BadArgument,
         "A bound on the softmax KL needs labels, or an output that holds class scores.");
  }
}

void judge_metric(const Thresholds& thresholds, Verdict& verdict) {
  const auto [before, after] = *thresholds.metric;
  const double allowed = thresholds.max_metric_drop.value_or(kUsualMetricDrop * std::abs(before));
  const double margin_db = room_db(before - after - 1e-12, allowed);
  verdict.metric = thresholds.metric;
  if (verdict.margin_db < 0 && margin_db >= 0) return;
  verdict.margin_db = margin_db;
  verdict.finding = concat("the metric went from ", before, " to ", after,
                           margin_db < 0 ? concat(" (more than ", allowed, " lost)") : "");
}

/// Why figures that are within their limits prove nothing, as a sentence; empty if they do.
std::string doubt_about(const Validation& validation, const Verdict& verdict) {
  if (std::ranges::none_of(verdict.outputs, is_judged)) {
    return validation.is_partial ? "No output could be computed here."
                                 : "The original gives nothing but zeros or state on them.";
  }
  if (verdict.basis == Basis::Synthetic) {
    return "That rules out a collapse; only real samples can show the accuracy.";
  }
  if (verdict.basis == Basis::Random) return "Random samples say nothing of real data.";
  if (validation.is_partial) return "Only the part of the model that runs here was compared.";
  if (verdict.basis == Basis::Calibration) {
    return "The result may have been fitted to them, so other data may fare worse.";
  }
  if (verdict.samples < kFewestProvingSamples) {
    return concat("A pass needs at least ", kFewestProvingSamples, " such samples.");
  }
  return {};
}

std::string state_text(const Validation& validation) {
  const auto carried = std::ranges::count_if(validation.figures, &OutputFigures::is_carried);
  if (!validation.has_variables) return {};
  return carried == 0 ? "reset" : carried == validation.figures.size() ? "carried" : "both";
}

}  // namespace

std::string snr_text(double db) { return concat(decimal_text(db, 1), " dB"); }

std::string evidence_text(Basis basis, int64_t samples) {
  constexpr std::string_view kKinds[] = {"held-out sample", "sample",          "calibration sample",
                                         "random sample",   "synthetic input", "sample"};
  return concat("on ", samples, " ", kKinds[static_cast<size_t>(basis)], samples == 1 ? "" : "s");
}

Verdict judge(const Validation& validation, Basis basis, const Thresholds& thresholds,
              const Limits& limits) {
  if (is_real(basis)) require_classes(validation, thresholds);
  Verdict verdict{.basis = basis,
                  .samples = validation.samples,
                  .margin_db = kFlawlessDb,
                  .state = state_text(validation),
                  .worst_samples = validation.worst_samples};
  for (const OutputFigures& figures : validation.figures) {
    OutputVerdict output = OutputJudge(figures, validation, thresholds, limits).run(basis);
    if ((is_judged(output) && verdict.finding.empty()) || output.margin_db < verdict.margin_db) {
      verdict.margin_db = output.margin_db;
      verdict.finding = concat("output ", in_quotes(figures.short_name), " has ", output.finding);
    }
    const auto other_pass =
        std::ranges::find(verdict.outputs, figures.tensor,
                          [](const OutputVerdict& one) { return one.figures.tensor; });
    if (other_pass == verdict.outputs.end()) {
      verdict.outputs.push_back(std::move(output));
    } else if (output.margin_db < other_pass->margin_db) {
      *other_pass = std::move(output);
    }
  }
  if (thresholds.metric) judge_metric(thresholds, verdict);

  const std::string doubt = doubt_about(validation, verdict);
  const std::string evidence = concat(evidence_text(basis, verdict.samples),
                                      verdict.finding.empty() ? "" : ": ", verdict.finding, ".");
  if (verdict.margin_db < 0) {
    verdict.status = Verdict::Status::Fail;
    verdict.summary = concat(is_real(basis) ? "Fails " : "Collapses ", evidence);
  } else if (doubt.empty()) {
    verdict.status = Verdict::Status::Pass;
    verdict.summary = concat("Passes ", evidence);
  } else {
    verdict.summary = concat("Unproven, checked only ", evidence, " ", doubt);
  }
  return verdict;
}

Verdict unproven(const std::string& reason) {
  return {.summary = concat("Unproven, as it was not run. ", reason), .margin_db = kFlawlessDb};
}

}  // namespace bitpress
