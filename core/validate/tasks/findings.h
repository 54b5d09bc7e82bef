#pragma once

// What the two tasks for detectors share: counting the objects that one model finds and the other
// does not.

#include "core/validate/tasks/task.h"

namespace bitpress::findings {

/// Applications show a box from a score of 0.25 to 0.5 on. One that a model gives the upper of
/// these scores counts as lost only if the other stays under the lower, so a near tie counts for
/// nothing.
inline constexpr float kSureScore = 0.4F;
inline constexpr float kNearScore = 0.6F * kSureScore;

enum List : uint8_t {
  kOriginals,  ///< How many the original is sure of, in each sample.
  kLost,
  kAdded,
  kLikelyLost,
  kScoreNoise,
  kFieldNoise,  ///< Of the other fields of those that were matched, over their power.
  kListCount,
};

/// Counts one sample.
class Counter {
 public:
  /// For what one of the models is sure of. `other_score` is 0 if the other has nothing there, and
  /// `chance` is that of losing it for another reason than its score.
  void add(bool is_originals, float score, float other_score, double chance = 0);

  /// For all that both find and the original scores near the threshold or above, or else its best.
  void add_score(float expected, float found);
  void add_field(float expected, float found);

  void move_to(Tally& tally) const;

 private:
  Share lost_;
  Share added_;
  Share likely_;
  Share score_noise_;
  Share field_noise_;
};

inline bool has_one_answer(const Tally& tally) { return tally(kOriginals).part == 0; }

/// `things` names what is found, in the plural, and `fields` what `add_field` was given.
Assessment assess(const Tally& tally, const Demands& demands, std::string_view things,
                  std::string_view fields);

}  // namespace bitpress::findings
