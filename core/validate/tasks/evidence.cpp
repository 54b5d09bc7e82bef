#include "core/validate/tasks/evidence.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/text.h"

namespace bitpress {
namespace {

/// A result that is twice past a limit then passes about once in 50 tries, at most.
constexpr double kProofErrors = 2;
constexpr double kTwiceDb = 3;

/// Where leads are evenly spread, `chance_of_change` has this share of a count's variance.
constexpr double kVarianceOfMargins = 0.4;

/// Keeps a share that equals its limit from failing by a rounding error.
constexpr double kRoundingSlack = 1e-9;

/// Changed answers grow with the noise's amplitude, not its power.
double count_room_db(double found, double allowed) {
  return std::clamp(2 * room_db(found - kRoundingSlack, allowed), -kFlawlessDb, kFlawlessDb);
}

/// One standard error of a share of independent answers, if its true value were `truth`.
double binomial_error(const Share& share, double truth, double variance_factor) {
  const double bounded = std::min(truth, 0.5);
  return std::sqrt(variance_factor * bounded * (1 - bounded) / std::max(share.whole, 1.0));
}

/// The answers of one sample often change together, which the share's own error shows.
bool rules_out_twice(const Share& share, double limit, double variance_factor) {
  const double error = std::max(share.error(), binomial_error(share, 2 * limit, variance_factor));
  return share.value() + kProofErrors * error <= 2 * limit + kRoundingSlack;
}

Criterion of_share(const Share& share, double limit, double allowance, bool is_proven) {
  const double margin_db = count_room_db(share.value() - allowance, limit);
  const Standing standing = margin_db < 0                            ? Standing::Beyond
                            : share.value() > limit + kRoundingSlack ? Standing::Over
                            : is_proven                              ? Standing::Proven
                                                                     : Standing::Thin;
  return {.standing = standing, .margin_db = margin_db, .is_smooth = false, .is_accuracy = true};
}

}  // namespace

Criterion Criterion::saying(std::string own_figure, std::string own_demand,
                            std::string own_sentence) && {
  figure = std::move(own_figure);
  demand = std::move(own_demand);
  sentence = std::move(own_sentence);
  return std::move(*this);
}

double room_db(double found, double allowed) {
  if (found <= 0) return kFlawlessDb;
  if (allowed <= 0) return -kFlawlessDb;
  return std::clamp(10 * std::log10(allowed / found), -kFlawlessDb, kFlawlessDb);
}

Criterion by_measure(double margin_db, double error_db) {
  const bool is_proven = margin_db + kTwiceDb >= kProofErrors * error_db;
  return {.standing = margin_db < 0 ? Standing::Beyond
                      : is_proven   ? Standing::Proven
                                    : Standing::Thin,
          .margin_db = margin_db};
}

Criterion by_count(const Share& lost, double limit, Counting counting, bool is_callers_limit) {
  const double allowance = is_callers_limit ? 0 : 2 * binomial_error(lost, limit, 1);
  return of_share(lost, limit, allowance,
                  counting == Counting::BesideMargins || rules_out_twice(lost, limit, 1));
}

Criterion by_margins(const Share& likely, double limit, bool is_callers_limit) {
  const double allowance =
      is_callers_limit ? likely.value() : binomial_error(likely, limit, kVarianceOfMargins);
  return of_share(likely, limit, allowance, rules_out_twice(likely, limit, kVarianceOfMargins));
}

double chance_of_change(double lead, double noise) {
  // With this width, a normal curve changes as many evenly spread leads as the noise itself does.
  const double deviation = std::abs(noise) * std::sqrt(std::numbers::pi / 2);
  if (std::abs(lead) >= 6 * deviation) return 0;
  return std::erfc(std::abs(lead) / deviation / std::numbers::sqrt2) / 2;
}

std::string percent_text(double share) { return concat(decimal_text(100 * share, 1), "%"); }

std::string snr_text(double db) { return concat(decimal_text(db, 1), " dB"); }

std::string kept_text(const Share& lost, std::string_view things) {
  const int64_t all = std::llround(lost.whole);
  const int64_t kept = all - std::llround(lost.part);
  return kept == all ? concat("all ", all, " of the original's ", things)
                     : concat(kept, " of the original's ", all, " ", things);
}

}  // namespace bitpress
