#pragma once

// The rules of evidence: when a figure that was measured on a few samples fails its limit, and when
// it proves that the limit holds. docs/validation.md states them for users.

#include <cstdint>
#include <string>

#include "core/validate/tasks/tally.h"

namespace bitpress {

/// Margins are clamped to this, so that JSON can hold them.
inline constexpr double kFlawlessDb = 200;

/// Ordered from the worst.
enum class Standing : uint8_t {
  Beyond,  ///< It is past its limit, and chance does not explain that.
  Over,    ///< It is past its limit, but other samples might not be.
  Thin,    ///< It is within its limit, but the samples do not rule out twice the limit.
  Proven,
};

/// One figure of one output, held against its limit.
struct Criterion {
  Standing standing = Standing::Proven;
  /// How much more noise it could take before it fails. Negative only when it is `Beyond`.
  double margin_db = kFlawlessDb;
  /// It changes by degrees with the noise, so that a search can steer by it.
  bool is_smooth = true;
  /// It is the measure that a bound on the accuracy is stated in.
  bool is_accuracy = false;

  std::string figure;    ///< "cosine 0.9981"
  std::string demand;    ///< "under 0.99", which is shown when the figure is past it.
  std::string sentence;  ///< "Finds 106 of the original's 107 boxes"

  Criterion saying(std::string own_figure, std::string own_demand, std::string own_sentence) &&;
};

/// By how many dB a power is under the most that is allowed.
double room_db(double found, double allowed);

/// For a mean of errors, which every sample tells of. It gets no allowance for chance.
Criterion by_measure(double margin_db, double error_db = 0);

enum class Counting : uint8_t {
  Alone,          ///< Nothing else is known, so the count itself must be the evidence.
  BesideMargins,  ///< `by_margins` of the same answers is the evidence.
};

/// For a share of answers that were lost. A limit that the caller set gets no allowance for chance.
Criterion by_count(const Share& lost, double limit, Counting counting, bool is_callers_limit);

/// For the share that is likely to be lost, summed from `chance_of_change`. Every answer tells of
/// it, so it needs fewer samples than a count does. It never fails a limit that the caller set.
Criterion by_margins(const Share& likely, double limit, bool is_callers_limit);

/// How likely noise of this size is to change an answer that leads by `lead`, in the same units.
double chance_of_change(double lead, double noise);

/// "12.3%"
std::string percent_text(double share);

/// "12.3 dB"
std::string snr_text(double db);

/// "all 16 of the original's answers", or "15 of the original's 16 answers".
std::string kept_text(const Share& lost, std::string_view things);

}  // namespace bitpress
