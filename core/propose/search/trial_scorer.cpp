#include "core/propose/search/trial_scorer.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/edit.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

OpIndex last_softmax(const Subgraph& subgraph) {
  OpIndex last = kNoOp;
  for (const OpIndex op : subgraph.operators.indices()) {
    if (subgraph.operators[op].code == OpCode::Softmax) last = op;
  }
  return last;
}

Model giving_logits(Model model) {
  const Subgraph& main = model.subgraphs[kMainSubgraph];
  repoint_output(model, {kMainSubgraph, main.outputs[0]},
                 main.operators[last_softmax(main)].input(0));
  return model;
}

/// A softmax sees neither a row's mean nor how far a logit lies outside the deciding range.
Energy energy_of_logits(const OutputValues& expected, const OutputValues& found, Range deciding) {
  Energy energy;
  const size_t classes = expected.shape.back();
  const auto seen = [&](float logit) { return std::clamp(logit, deciding.min, deciding.max); };
  for (size_t first = 0; first < std::min(expected.real.size(), found.real.size());
       first += classes) {
    double sum = 0;
    double error_sum = 0;
    for (size_t at = first; at < first + classes; ++at) {
      const double logit = seen(expected.real[at]);
      const double error = seen(found.real[at]) - logit;
      sum += logit;
      error_sum += error;
      energy.signal += logit * logit;
      energy.noise += error * error;
    }
    energy.signal -= sum * sum / static_cast<double>(classes);
    energy.noise -= error_sum * error_sum / static_cast<double>(classes);
  }
  return energy;
}

/// Every output counts the same, as in a mean of SNRs.
std::vector<double> noise_shares(const std::vector<std::vector<double>>& by_output) {
  std::vector<double> shares(by_output.empty() ? 0 : by_output.front().size());
  for (const std::vector<double>& noises : by_output) {
    const double total = std::ranges::fold_left(noises, 1e-300, std::plus());
    for (size_t sample = 0; sample < shares.size(); ++sample) {
      shares[sample] += noises[sample] / total / static_cast<double>(by_output.size());
    }
  }
  return shares;
}

}  // namespace

double difference_error_db(const TrialScore& a, const TrialScore& b) {
  double variance = 0;
  for (size_t sample = 0; sample < std::min(a.shares.size(), b.shares.size()); ++sample) {
    variance += std::pow(a.shares[sample] - b.shares[sample], 2);
  }
  return 10 / std::log(10.0) * std::sqrt(variance);
}

TrialScorer::TrialScorer(const SearchRequest& request, std::span<const Sample> held_out,
                         const Profile& profile, const ProgressRange& progress)
    : request_(request),
      outputs_(request.original, held_out, {.keep_state = false}, request.thresholds.kinds,
               ticks_of(progress)) {
  // The few samples that a classifier is unsure of make nearly all the error in its probabilities,
  // so those rank trials by luck. Every sample tells of the error in its logits.
  const Subgraph& main = request.model.subgraphs[kMainSubgraph];
  const auto deciding = profile.deciding_logits.find({kMainSubgraph, last_softmax(main)});
  if (deciding == profile.deciding_logits.end() || entry_subgraphs(request.model).size() > 1 ||
      request.model[deciding->first].outputs != main.outputs || deciding->second.empty()) {
    return;
  }
  deciding_ = deciding->second;
  logits_model_ = giving_logits(request.model);
  logits_.emplace(logits_model_, held_out, StateOptions{.keep_state = false}, OutputKinds(),
                  ticks_of(progress.part(1, 1)));
}

TrialScore TrialScorer::score(const Model& candidate, const ProgressRange& progress) const {
  std::vector<std::vector<double>> noises;
  const auto note_outputs = [&](const Outputs& expected, const Outputs& found) {
    noises.resize(expected.size());
    for (size_t output = 0; output < expected.size(); ++output) {
      std::vector<float> theirs = expected[output].value_or(OutputValues()).real;
      std::vector<float> ours = found[output].value_or(OutputValues()).real;
      make_comparable(theirs, ours);
      noises[output].push_back(energy_of(theirs, ours).noise);
    }
  };
  const auto note_transcript = [&](const ComparedTranscript& one) {
    noises.resize(1);
    noises[0].push_back(std::isfinite(one.divergence) ? one.divergence : one.tokens);
  };
  const Score outputs =
      score_of(candidate, outputs_, request_, progress.part(0, logits_ ? 0.5 : 1),
               {.watch = note_outputs, .watch_transcript = note_transcript, .is_brief = true});
  if (!logits_) return {outputs, outputs.mean_db, noise_shares(noises)};

  Energy all;
  noises = {{}};
  const auto note_logits = [&](const Outputs& expected, const Outputs& found) {
    const Energy energy = energy_of_logits(expected[0].value_or(OutputValues{{1}}),
                                           found[0].value_or(OutputValues()), deciding_);
    all.signal += energy.signal;
    all.noise += noises[0].emplace_back(std::isnan(energy.noise) ? energy.signal : energy.noise);
  };
  logits_->compare(giving_logits(candidate), ticks_of(progress.part(0.5, 1)),
                   {.watch = note_logits});
  return {outputs, snr_db(all.signal, all.noise), noise_shares(noises)};
}

}  // namespace bitpress
