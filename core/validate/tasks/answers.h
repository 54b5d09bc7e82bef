#pragma once

// What the tasks that choose among classes share: reading each row's answer, and counting the
// changes in all and class by class.

#include <array>

#include "core/validate/tasks/task.h"

namespace bitpress::answers {

enum List : uint8_t {
  kChanged,
  kLikelyChanged,
  kDivergence,
  /// These three have a share for each class, of the rows that either model gives to it.
  kChangedOfClass,
  kLikelyOfClass,
  kWins,
  /// The rest describe the original alone, over its rows.
  kRowsASample,
  kDistributions,
  kConfidence,
  kLargeRows,
  kAnswerSums,
  kAnswerSquares,
  kListCount,
};

/// Counts the rows of one sample.
class Counter {
 public:
  void add_original(int32_t expected);

  /// `rival` is the class that the row would change to, with that `chance`.
  void add_change(int32_t expected, int32_t found, int32_t rival, double chance);

  void move_to(Tally& tally) const;

 private:
  struct Counts {
    double wins = 0;
    double rows = 0;
    double changed = 0;
    double likely = 0;
  };

  Counts& of_class(int32_t index);

  Counts all_;
  Counts unlisted_;  ///< Takes the classes past the longest list.
  double answer_sum_ = 0;
  double answer_squares_ = 0;
  std::vector<Counts> classes_;
};

/// Adds rows of `classes` scores, which lie `stride` apart: 1 where the classes are the last axis.
void add_scores(const Compared& scores, size_t classes, size_t stride, Tally& tally);

/// Adds an output of class indices, with the margins of the scores behind it where they are known.
void add_indices(const Observation& seen, Tally& tally);

inline bool has_margins(const Tally& tally) { return tally(kLikelyChanged).samples > 0; }
inline bool are_distributions(const Tally& tally) { return tally(kDistributions).value() == 1; }

/// A trained classifier favours one class in a row, and its logits are logarithms of odds.
bool are_like_logits(const Tally& tally, size_t classes);

bool has_one_answer(const Tally& tally);

/// The share of all rows whose answer changed, by count and by margins.
void assess_changes(const Tally& tally, const Demands& demands, Assessment& assessment);

/// The same among the rows of classes other than the commonest, if that one would hide them.
void assess_rare_classes(const Tally& tally, const Demands& demands, Assessment& assessment);

/// The overlap of the worst class. `things` names what the rows are, in the plural.
void assess_each_class(const Tally& tally, const Demands& demands, std::string_view things,
                       Assessment& assessment);

/// The limits on the scores themselves.
void assess_scores(const Tally& tally, const Demands& demands, Assessment& assessment);

}  // namespace bitpress::answers
