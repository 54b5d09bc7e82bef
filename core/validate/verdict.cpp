#include "core/validate/verdict.h"

#include <algorithm>

#include "core/validate/output_judge.h"

namespace bitpress {
namespace {

constexpr double kUsualMetricDrop = 0.01;

/// A kind that the caller named must have found something to read.
void require_readable(const OutputFigures& figures, const OutputVerdict& output,
                      const Thresholds& thresholds) {
  if (thresholds.kinds.empty() || figures.readings.size() != 1 || output.agreement) return;
  const Reading& reading = figures.readings.front();
  if (!task_of(reading.kind).assess(reading.tally, {.fidelity = Fidelity()}).criteria.empty())
    return;
  fail(ErrorKind::BadArgument, "The output ", in_quotes(figures.short_name), " cannot be read as ",
       name_of(reading.kind), ": its shape or its values are in no form of that kind.");
}

std::optional<OutputVerdict> judge_metric(const Thresholds& thresholds) {
  if (!thresholds.metric) return std::nullopt;
  const auto [before, after] = *thresholds.metric;
  const double allowed = thresholds.max_metric_drop.value_or(kUsualMetricDrop * std::abs(before));
  const double margin_db = room_db(before - after - 1e-12, allowed);
  return OutputVerdict{
      .standing = margin_db < 0 ? Standing::Beyond : Standing::Proven,
      .finding = concat("the metric went from ", before, " to ", after,
                        margin_db < 0 ? concat(" (more than ", allowed, " lost)") : ""),
      .sentence = concat("Scores ", after, " by your metric, where the original scores ", before),
      .margin_db = margin_db};
}

std::string joined(const std::vector<std::string>& parts) {
  std::string text;
  for (size_t place = 0; place < parts.size(); ++place) {
    text += concat(place == 0 ? "" : place + 1 == parts.size() ? " and " : ", ", parts[place]);
  }
  return text;
}

/// Why figures that do not fail prove nothing, and what would; empty if they do prove it.
std::string doubt_about(const Validation& validation, const Grounds& grounds,
                        const Verdict& verdict) {
  if (!verdict.margin_db) {
    return validation.is_partial
               ? "No output could be computed here. Compare the two models in your application."
               : "The original gives nothing but zeros or state on them. Samples that make it "
                 "respond would prove it.";
  }
  if (verdict.basis == Basis::Synthetic)
    return "That rules out a collapse; only real samples can show the accuracy.";
  if (verdict.basis == Basis::Random)
    return "Random samples say nothing of real data; only real ones can show the accuracy.";
  if (validation.is_partial) {
    return "Only the part of the model that runs here was compared. Compare the rest in your "
           "application.";
  }
  SampleFlaws flaws = grounds.flaws;
  flaws.has_one_answer |= validation.has_one_answer;
  if (!flaws.text().empty()) return flaws.text();
  if (verdict.basis == Basis::Calibration) {
    return concat("The result may have been fitted to them, so other data may fare worse. From ",
                  2 * kFewestProvingSamples,
                  " different samples on, some are set aside to prove it.");
  }
  const auto is_thin = [](const OutputFigures& figures) {
    return figures.role == SampleRole::Ordinary && figures.samples < kFewestProvingSamples;
  };
  if (verdict.samples < kFewestProvingSamples || std::ranges::any_of(validation.figures, is_thin)) {
    return concat("A pass needs at least ", kFewestProvingSamples, " different samples",
                  verdict.samples < kFewestProvingSamples ? "." : " for each signature.");
  }
  if (!validation.unjudged_parts.empty()) {
    return concat("Too few of the samples reach ", joined(validation.unjudged_parts),
                  ". More that do would prove it.");
  }
  if (verdict.standing == Standing::Over)
    return "That is past a limit, though it may be chance. More samples would settle it.";
  if (verdict.standing == Standing::Thin)
    return "The samples hold too few answers to rule out twice the allowed error. More would "
           "settle it.";
  return {};
}

std::string state_text(const Validation& validation) {
  const auto carried = std::ranges::count_if(validation.figures, &OutputFigures::is_carried);
  if (!validation.has_variables) return {};
  return carried == 0 ? "reset" : carried == validation.figures.size() ? "carried" : "both";
}

bool is_worse(const OutputVerdict& a, const OutputVerdict& b) {
  const auto rank = [](const OutputVerdict& one) {
    return std::tuple(!one.is_measured(), one.standing, one.margin_db);
  };
  return rank(a) < rank(b);
}

}  // namespace

std::string SampleFlaws::text() const {
  if (is_one_scene)
    return "The samples all show one scene. Give some that differ as much as real inputs will.";
  if (has_one_answer) {
    return "The original gives the same answer to every sample. Check how they are scaled, and "
           "give "
           "some of each answer.";
  }
  if (is_at_chance) {
    return "The original is no better than chance on the samples' labels. Check how they are "
           "scaled, "
           "and the order of the classes.";
  }
  return {};
}

std::string evidence_text(Basis basis, int64_t samples, bool are_pictures) {
  const bool is_one = samples == 1;
  const std::string_view kind = basis == Basis::Random        ? "random "
                                : basis == Basis::Calibration ? "calibration "
                                                              : "";
  const std::string_view noun = basis == Basis::Synthetic        ? "synthetic input"
                                : are_pictures && is_real(basis) ? "picture"
                                                                 : "sample";
  return concat("on ", samples, " ", kind, noun, is_one ? "" : "s",
                basis != Basis::HeldOut ? ""
                : is_one                ? " that was set aside for testing"
                                        : " that were set aside for testing");
}

Verdict judge(const Validation& validation, const Grounds& grounds, const Thresholds& thresholds,
              const Limits& limits) {
  const Basis basis = grounds.basis;
  Verdict verdict{.basis = basis,
                  .samples = validation.samples,
                  .state = state_text(validation),
                  .worst_samples = validation.worst_samples,
                  .metric = thresholds.metric,
                  .transcripts = validation.transcripts};
  std::optional<OutputVerdict> deciding;
  for (const OutputFigures& figures : validation.figures) {
    OutputVerdict output = judge_output(figures, validation.accuracy, basis, thresholds, limits);
    if (figures.role == SampleRole::Ordinary) require_readable(figures, output, thresholds);
    // A few wild samples can only speak against a result.
    if (figures.role == SampleRole::Wild && output.standing != Standing::Beyond) continue;
    if (output.is_measured()) {
      verdict.margin_db = std::min(verdict.margin_db.value_or(INFINITY), output.margin_db);
      const bool may_speak =
          figures.role != SampleRole::FillIn || output.margin_db < 0 || !deciding;
      if (may_speak && (!deciding || is_worse(output, *deciding))) deciding = output;
    }
    const auto other_pass =
        std::ranges::find(verdict.outputs, figures.tensor, &OutputVerdict::tensor);
    if (other_pass == verdict.outputs.end()) {
      verdict.outputs.push_back(std::move(output));
    } else if (is_worse(output, *other_pass)) {
      *other_pass = std::move(output);
    }
  }
  if (thresholds.max_divergence && is_real(basis) &&
      std::ranges::none_of(verdict.outputs,
                           [](const OutputVerdict& one) { return one.divergence.has_value(); })) {
    fail(ErrorKind::BadArgument,
         "A bound on the softmax KL needs labels, or an output that holds class scores.");
  }
  if (deciding)
    verdict.finding =
        concat("output ", in_quotes(deciding->short_name), " has ", deciding->finding);
  if (const auto metric = judge_metric(thresholds);
      metric && (metric->margin_db < 0 || verdict.margin_db.value_or(0) >= 0)) {
    deciding = metric;
    verdict.finding = metric->finding;
    verdict.margin_db = metric->margin_db;
  }
  if (deciding) verdict.standing = deciding->standing;

  const std::string doubt = doubt_about(validation, grounds, verdict);
  const bool fails = verdict.standing == Standing::Beyond;
  verdict.status = fails           ? Verdict::Status::Fail
                   : doubt.empty() ? Verdict::Status::Pass
                                   : Verdict::Status::Unproven;
  verdict.headline =
      concat(deciding ? deciding->sentence : "Could not be compared with the original", ", ",
             evidence_text(basis, verdict.samples, validation.takes_pictures), ".");
  const std::string_view word = !fails           ? (doubt.empty() ? "Passes" : "Unproven")
                                : is_real(basis) ? "Fails"
                                                 : "Collapses";
  verdict.summary =
      concat(verdict.headline, " ", word, verdict.finding.empty() ? "" : ": ", verdict.finding, ".",
             fails || doubt.empty() ? "" : " ", fails ? "" : doubt);
  return verdict;
}

Verdict unproven(const std::string& reason) {
  const std::string headline = "Unproven, as it was not run.";
  return {.headline = headline, .summary = concat(headline, " ", reason)};
}

Verdict failure(const std::string& headline, const std::string& finding, Basis basis,
                int64_t samples) {
  return {.status = Verdict::Status::Fail,
          .basis = basis,
          .samples = samples,
          .headline = headline,
          .summary = concat(headline, " Fails: ", finding, "."),
          .standing = Standing::Beyond,
          .margin_db = -kFlawlessDb,
          .finding = finding};
}

std::pair<Verdict, size_t> combine(std::span<const PartVerdict> parts) {
  const auto worst = std::ranges::min_element(
      parts, {}, [](const PartVerdict& part) { return part.verdict.status; });
  const auto named = [](const PartVerdict& part, const std::string& text) {
    return part.name.empty() ? text : concat(part.name, ": ", text);
  };
  Verdict whole = worst->verdict;
  whole.headline = named(*worst, whole.headline);
  whole.summary = named(*worst, whole.summary);
  for (const PartVerdict& part : parts) {
    if (&part != &*worst) whole.summary += concat(" ", named(part, part.verdict.summary));
  }
  return {std::move(whole), static_cast<size_t>(worst - parts.begin())};
}

std::optional<std::string> refuse_or_warn(Verdict& verdict, const std::string& advice,
                                          const Leniency& leniency,
                                          std::vector<Warning>& warnings) {
  if (!verdict.fails()) return std::nullopt;
  if (leniency.is_callers_recipe && verdict.basis == Basis::Synthetic) {
    verdict.status = Verdict::Status::Unproven;
    warnings.push_back(
        {"synthetic-collapse", concat(verdict.summary, " Give real samples to be sure.")});
  } else if (leniency.allows_degraded) {
    warnings.push_back({leniency.warning_code, concat(verdict.summary, advice)});
  } else {
    // The remedy comes before the list that the advice may end in.
    const size_t list = std::min(advice.find('\n'), advice.size());
    return concat("The result is refused. ", verdict.summary, advice.substr(0, list),
                  " To have it all the same, allow degraded results (--allow-degraded).",
                  advice.substr(list));
  }
  return std::nullopt;
}

}  // namespace bitpress
