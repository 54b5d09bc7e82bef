#include "core/propose/search/trials.h"

#include <algorithm>

namespace bitpress {
namespace {

/// Added ops take time, so they must bring this much besides.
constexpr double kAddedOpsPriceDb = 0.5;

}  // namespace

Merit Trials::add(const Candidate& candidate, Methods methods, const ProgressRange& progress) {
  Model model;
  try {
    model = request_.build(candidate, false);
  } catch (const Error& error) {
    // An integer-only target may take the rewritten graph alone.
    if (error.kind() != ErrorKind::Unsupported) throw;
    if (!refusal_) refusal_ = std::current_exception();
    return {};
  }
  Merit merit{scorer_.score(model, progress)};
  const bool adds_ops = methods.has(Method::Gates) || methods.has(Method::Norms);
  merit.db = merit.score.snr_db - (adds_ops ? kAddedOpsPriceDb : 0);
  const bool leads = contenders_.empty() || merit.db > contenders_.front().merit.db;
  contenders_.insert(leads ? contenders_.begin() : contenders_.end(),
                     {candidate, merit, trials_.size()});
  const Merit leader = contenders_.front().merit;
  std::erase_if(contenders_, [&](const Contender& one) { return leader.beats(one.merit); });
  trials_.push_back({methods, merit.score.snr_db});
  return merit;
}

Tuned Trials::choose() && {
  if (trials_.empty()) std::rethrow_exception(refusal_);
  std::ranges::stable_sort(contenders_, std::greater(),
                           [](const Contender& one) { return one.merit.db; });
  Contender* kept = &contenders_.front();
  for (Contender& other : contenders_) {
    if (trials_[other.trial].methods.is_part_of(trials_[kept->trial].methods)) kept = &other;
  }
  trials_[kept->trial].kept = true;
  Tuned tuned{std::move(kept->candidate), kept->merit.score.outputs, trials_[kept->trial].methods};
  if (trials_.front().methods == Methods()) tuned.fast_snr_db = trials_.front().snr_db;
  tuned.trials = std::move(trials_);
  return tuned;
}

}  // namespace bitpress
