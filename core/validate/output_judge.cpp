#include "core/validate/output_judge.h"

#include <algorithm>

namespace bitpress {
namespace {

/// The loss of accuracy, in points, that the usual limits stand for.
constexpr double kUsualAccuracyDrop = 1;
/// With this many labels, the accuracy itself says more than the scores do.
constexpr int64_t kDecidingLabels = 200;

/// A caller who allows more loss than usual allows more noise in proportion.
Limits widened(Limits limits, const Thresholds& thresholds) {
  const double factor =
      std::max(thresholds.max_accuracy_drop.value_or(0) / kUsualAccuracyDrop, 1.0);
  const double db = 10 * std::log10(factor);
  limits.divergence *= factor;
  limits.snr_db -= db;
  limits.class_snr_db -= db;
  limits.score_error *= std::sqrt(factor);
  if (const auto& most = thresholds.max_divergence) limits.token_divergence = *most;
  return limits;
}

class OutputJudge {
 public:
  OutputJudge(const OutputFigures& figures, const std::optional<LabelAccuracy>& accuracy,
              const Thresholds& thresholds, const Limits& limits)
      : figures_(figures),
        accuracy_(figures.facts.is_labelled && figures.role == SampleRole::Ordinary ? accuracy
                                                                                    : std::nullopt),
        thresholds_(thresholds),
        demands_{widened(limits, thresholds), std::nullopt, figures.facts, figures.fidelity},
        verdict_{figures.name, figures.short_name, figures.tensor, figures.kind,
                 {},           figures.fidelity} {
    if (const auto& points = thresholds.max_accuracy_drop) demands_.most_loss = *points / 100;
  }

  OutputVerdict run(Basis basis) && {
    if (!figures_.is_finite) {
      criteria_.push_back(by_measure(-kFlawlessDb)
                              .saying("NaN or infinity", "the original has numbers",
                                      "Gives NaN or infinity where the original gives numbers"));
    } else {
      choose_criteria(assess_readings(), is_real(basis) && figures_.role != SampleRole::FillIn);
    }
    sum_up();
    return std::move(verdict_);
  }

 private:
  std::vector<Criterion> assess_readings() {
    std::vector<Criterion> all;
    for (const auto& [kind, tally] : figures_.readings) {
      // What looks like class scores must keep every other limit, but needs room under its own
      // alone.
      Demands demands = demands_;
      const bool has_scores =
          figures_.kind == OutputKind::Classes || figures_.kind == OutputKind::Mask;
      if (has_scores && kind != figures_.kind) demands.limits = widened(kPassLimits, thresholds_);
      Assessment assessment = task_of(kind).assess(tally, demands);
      if (kind != figures_.kind) verdict_.other_kinds.push_back(kind);
      const auto keep = [](auto& kept, const auto& found) { kept = kept ? kept : found; };
      keep(verdict_.agreement, assessment.agreement);
      keep(verdict_.divergence, assessment.divergence);
      keep(verdict_.column_snr_db, assessment.column_snr_db);
      keep(verdict_.perplexity, assessment.perplexity);
      keep(verdict_.word_errors, assessment.word_errors);
      all.append_range(std::move(assessment.criteria));
    }
    return all;
  }

  void choose_criteria(std::vector<Criterion> own, bool are_real) {
    const bool has_callers_limit = add_thresholds();
    const bool is_tokens =
        figures_.kind == OutputKind::Tokens || figures_.kind == OutputKind::Transcript;
    if (figures_.role == SampleRole::Wild) {
      keep_answer(std::move(own));
      return;
    }
    if (figures_.kind == OutputKind::Silent || (is_tokens && !has_callers_limit)) {
      criteria_ = std::move(own);
    } else if (has_callers_limit || !are_real || thresholds_.has_metric) {
      if (!has_callers_limit) add_collapse_limits(are_real);
      std::erase_if(own,
                    [&](const Criterion& one) { return !one.is_accuracy || !demands_.most_loss; });
      if (are_real) add_with_labels(std::move(own), demands_.most_loss.has_value());
    } else {
      add_with_labels(std::move(own), true);
    }
    if (const auto& least_db = thresholds_.promised_snr_db; least_db && has_noise() && are_real) {
      Criterion promise = snr_criterion({figures_.fidelity->snr_db}, *least_db);
      promise.sentence = concat("Reaches ", snr_text(figures_.fidelity->snr_db), ", where ",
                                *least_db, " dB was asked for");
      criteria_.push_back(std::move(promise));
    }
  }

  bool has_noise() const { return figures_.fidelity && figures_.kind != OutputKind::Silent; }

  /// Whether the caller gave any that applies.
  bool add_thresholds() {
    if (has_noise() && thresholds_.min_snr_db)
      criteria_.push_back(snr_criterion({figures_.fidelity->snr_db}, *thresholds_.min_snr_db));
    if (has_noise() && thresholds_.min_cosine)
      criteria_.push_back(
          cosine_criterion({.cosine = figures_.fidelity->cosine}, *thresholds_.min_cosine));
    if (thresholds_.max_divergence && verdict_.divergence)
      add_divergence(*thresholds_.max_divergence);
    return !criteria_.empty();
  }

  void add_divergence(double most) {
    criteria_.push_back(divergence_criterion({.part = *verdict_.divergence, .whole = 1}, most));
    criteria_.back().standing =
        criteria_.back().margin_db < 0 ? Standing::Beyond : Standing::Proven;
  }

  void add_collapse_limits(bool are_real) {
    if (!has_noise()) return;
    criteria_.push_back(
        snr_criterion({figures_.fidelity->snr_db}, demands_.limits.synthetic_snr_db));
    // Any tokens are fair input, and an offset that all their logits share flatters the SNR.
    if (figures_.facts.role == OutputRole::TokenScores && verdict_.divergence && !are_real)
      add_divergence(demands_.limits.token_divergence);
  }

  /// A wild sample may be the one event that matters, so its answer gets no allowance for chance.
  /// It may also be a glitch, so nothing else is asked of it.
  void keep_answer(std::vector<Criterion> own) {
    criteria_.clear();
    if (own.empty() || thresholds_.has_metric) return;
    Criterion& answer = criteria_.emplace_back(std::move(own.front()));
    const bool is_lost = answer.standing <= Standing::Over;
    answer.standing = is_lost ? Standing::Beyond : Standing::Proven;
    if (is_lost) answer.margin_db = std::min(answer.margin_db, -1.0);
    answer.sentence = "Loses the original's answer for an input that is far larger than the rest";
  }

  void add_with_labels(std::vector<Criterion> own, bool checks_labels) {
    if (accuracy_ && demands_.most_loss) {
      // The caller's bound is then on the accuracy, not on changed answers.
      std::erase_if(own, [&](const Criterion& one) {
        return one.is_accuracy || accuracy_->samples >= kDecidingLabels;
      });
    }
    const bool leads = demands_.most_loss.has_value();
    if (accuracy_ && checks_labels && leads) criteria_.push_back(label_criterion());
    criteria_.append_range(std::move(own));
    if (accuracy_ && checks_labels && !leads) criteria_.push_back(label_criterion());
  }

  Criterion label_criterion() const {
    const auto count = static_cast<double>(accuracy_->samples);
    const double points = thresholds_.max_accuracy_drop.value_or(kUsualAccuracyDrop);
    const double lost = accuracy_->reference - accuracy_->candidate;
    // Our own bound is never finer than one answer, and allows two standard errors before it fails.
    const double limit = demands_.most_loss.value_or(std::max(points / 100, 1 / count));
    const double allowance = demands_.most_loss ? 0 : 2 * std::sqrt(accuracy_->changed / count);
    const auto counted = [&](double share) {
      return by_count({.part = share, .whole = 1}, limit, Counting::BesideMargins, true);
    };
    Criterion criterion = counted(lost - allowance);
    if (criterion.margin_db >= 0 && counted(lost).margin_db < 0)
      criterion.standing = Standing::Over;
    const std::string before = percent_text(accuracy_->reference);
    const std::string after = percent_text(accuracy_->candidate);
    return std::move(criterion).saying(
        concat("top-1 from ", before, " to ", after),
        concat("more than ", points, points == 1 ? " point lost" : " points lost"),
        concat("Gets ", after, " of the labels right, where the original gets ", before));
  }

  void sum_up() {
    if (criteria_.empty()) {
      verdict_.finding = figures_.kind == OutputKind::State
                             ? "a state, whose error shows in the other outputs"
                             : "judged by the tensors that it goes with";
      return;
    }
    std::vector<std::string> shown;
    for (const Criterion& criterion : criteria_) {
      verdict_.margin_db = std::min(verdict_.margin_db, criterion.margin_db);
      if (criterion.is_smooth)
        verdict_.smooth_margin_db = std::min(verdict_.smooth_margin_db, criterion.margin_db);
      const bool is_past = criterion.standing <= Standing::Over;
      if (!is_past && std::ranges::contains(shown, criterion.figure)) continue;
      shown.push_back(criterion.figure);
      verdict_.finding += concat(verdict_.finding.empty() ? "" : ", ", criterion.figure,
                                 is_past ? concat(" (", criterion.demand, ")") : "");
    }
    // Where only counts are known, a search must steer by those.
    if (std::isinf(verdict_.smooth_margin_db)) verdict_.smooth_margin_db = verdict_.margin_db;
    const Criterion& worst = *std::ranges::min_element(criteria_, {}, &Criterion::standing);
    verdict_.standing = worst.standing;
    verdict_.sentence = (worst.standing <= Standing::Over ? worst : criteria_.front()).sentence;
    if (figures_.is_carried) verdict_.finding += " with the state carried";
    if (figures_.role == SampleRole::Wild) verdict_.finding += " on the far larger inputs";
    if (figures_.role == SampleRole::FillIn) verdict_.finding += " on synthetic inputs";
  }

  const OutputFigures& figures_;
  std::optional<LabelAccuracy> accuracy_;
  const Thresholds& thresholds_;
  Demands demands_;
  std::vector<Criterion> criteria_;
  OutputVerdict verdict_;
};

}  // namespace

OutputVerdict judge_output(const OutputFigures& figures,
                           const std::optional<LabelAccuracy>& accuracy, Basis basis,
                           const Thresholds& thresholds, const Limits& limits) {
  return OutputJudge(figures, accuracy, thresholds, limits).run(basis);
}

}  // namespace bitpress
