#pragma once

// Reads the boxes of a detector's output.

#include <array>

#include "core/validate/tasks/task.h"

namespace bitpress {

struct FoundBox {
  std::array<float, 4> corners{};  ///< The two lower coordinates, then the two upper ones.
  float score = 0;
  int32_t category = 0;
  std::vector<float> extras;  ///< Such as keypoints, or the coefficients of a mask.
};

/// Intersection over union.
double overlap_of(const FoundBox& a, const FoundBox& b);

/// How an output packs its boxes. Each has a row, or a column, that begins with four coordinates.
/// Then come a score for each class; or a score that there is an object, and one for each class; or
/// one score and the class's index. Other fields may follow.
class BoxLayout {
 public:
  /// Nothing if the original's values are no boxes in any of those forms.
  static std::optional<BoxLayout> of(const Observation& seen);

  /// The boxes of the result or of the original that score over `least`, best first. The best is
  /// among them in any case.
  std::vector<FoundBox> read(const Observation& seen, bool is_result, float least) const;

 private:
  float at(std::span<const float> all, size_t box, size_t field) const {
    return all[is_by_column_ ? field * count_ + box : box * width_ + field];
  }
  bool read_fields(std::span<const float> all, bool is_chosen_by_sort);
  std::pair<float, int32_t> score_of(std::span<const float> all, size_t box) const;

  size_t count_ = 0;
  size_t width_ = 0;
  bool is_by_column_ = false;
  bool has_corners_ = true;  ///< Else it has a centre and a size.
  bool has_objectness_ = false;
  bool has_class_index_ = false;
  size_t scores_end_ = 5;  ///< The first field that is neither a score nor the class.
};

/// Leaves out each box that a better one of its class mostly covers, as applications do.
std::vector<FoundBox> without_repeats(std::vector<FoundBox> best_first);

/// How many boxes a detector's tally has lost or added, plus the overlap that the others lack.
double box_errors(const Tally& tally);

struct CountedBox {
  FoundBox box;
  bool is_matched = false;  ///< The other model finds it too.
};

/// The boxes of the result or of the original that the verdict counts, best first, with those that
/// stand for one of the other model's.
std::vector<CountedBox> counted_boxes(const BoxLayout& layout, const Observation& seen,
                                      bool is_result);

}  // namespace bitpress
