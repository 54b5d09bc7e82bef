#pragma once

// A task is one way to read an output, such as class scores or boxes. Each has a file that says how
// to recognize it, what to add up, which limits hold, and what to tell the user. Which one an
// output serves may show only in its values, so all that suit its shape are added up side by side.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/format/model/shape.h"
#include "core/validate/tasks/evidence.h"

namespace bitpress {

/// The last two have no task, since other outputs show their errors.
enum class OutputKind : uint8_t {
  Silent,
  Detections,
  Anchors,
  Set,
  Mask,
  Classes,
  Indices,
  Labels,
  Ranking,
  Embedding,
  Values,
  Tokens,
  Transcript,
  State,
  Derived,
};

std::string_view name_of(OutputKind kind);
std::optional<OutputKind> output_kind_named(std::string_view name);

/// What the graph and the metadata say of an output.
enum class OutputRole : uint8_t {
  Unknown,        ///< Its values must tell.
  ClassScores,    ///< It comes from a softmax, or the metadata names its classes.
  Probabilities,  ///< It comes from a LOGISTIC.
  TokenScores,    ///< It has a score for each row of the model's longest table.
  BestClass,      ///< It comes from ARG_MAX. Its companion is that op's input.
  Indices,        ///< It holds other whole numbers.
  SortedIds,      ///< It holds whole numbers in an order that a sort chose.
  SortedRows,     ///< It holds other rows in such an order.
  BoxList,        ///< It holds a post-processing op's boxes. Its companions are classes and scores.
  State,          ///< It is fed back, so the other outputs show its error.
  Derived,        ///< Another tensor is judged in its place.
};

struct OutputFacts {
  OutputRole role = OutputRole::Unknown;
  /// For `BestClass`, the axis of its companion that holds the classes. For the sorted roles, how
  /// many items the sort gives.
  int32_t detail = 0;
  /// The samples' labels are this output's classes.
  bool is_labelled = false;
};

/// One tensor in one sample, from both models. The two have equal lengths and ordinary values.
struct Compared {
  Shape shape;
  std::span<const float> expected;
  /// Empty where only the original ran. That still tells of the output's kind and spread.
  std::span<const float> found;

  /// The shape without its extents of 1.
  Shape axes() const;
};

struct Observation : Compared {
  OutputFacts facts;
  /// What its role names, or else an output that may hold the boxes for its scores. It is empty
  /// where the runtime does not show those tensors.
  std::vector<Compared> companions;
};

/// The most error that each kind of output may have.
struct Limits {
  double snr_db = 0;
  double column_snr_db = 0;
  double class_snr_db = 0;
  double divergence = 0;
  double cosine = 0;
  double changed_answers = 0;
  double class_mismatch = 0;  ///< One minus a class's intersection over union.
  double lost_items = 0;      ///< Of boxes, or of the members of a set.
  double score_error = 0;     ///< The root mean square, over boxes.
  double box_mismatch = 0;    ///< One minus the mean intersection over union of matched boxes.
  double token_divergence = 0;
  double word_errors = 0;
  /// This is the limit on inputs that mean nothing to the model.
  double synthetic_snr_db = 0;
};

inline constexpr Limits kPassLimits{.snr_db = 18,
                                    .column_snr_db = 12,
                                    .class_snr_db = 10,
                                    .divergence = 0.05,
                                    .cosine = 0.99,
                                    .changed_answers = 0.10,
                                    .class_mismatch = 0.20,
                                    .lost_items = 0.10,
                                    .score_error = 0.10,
                                    .box_mismatch = 0.20,
                                    .token_divergence = 0.2,
                                    .word_errors = 0.05,
                                    .synthetic_snr_db = 8};

/// What a search aims for. It favours the models that were lucky on its samples, so it leaves room.
inline constexpr Limits kAimLimits{.snr_db = 26,
                                   .column_snr_db = 18,
                                   .class_snr_db = 14,
                                   .divergence = 0.025,
                                   .cosine = 0.996,
                                   .changed_answers = 0.05,
                                   .class_mismatch = 0.05,
                                   .lost_items = 0.03,
                                   .score_error = 0.05,
                                   .box_mismatch = 0.10,
                                   .token_divergence = 0.03,
                                   .word_errors = 0.015,
                                   .synthetic_snr_db = 20};

/// The plain difference of two tensors, which every output has whatever its task.
struct Fidelity {
  double snr_db = 0;
  double snr_error_db = 0;  ///< One standard error.
  double cosine = 1;
  double cosine_error_db = 0;  ///< One standard error of its distance from 1.
};

struct Demands {
  Limits limits = kPassLimits;
  /// The caller's bound in the task's own measure, as a share. It replaces that measure's limit.
  std::optional<double> most_loss;
  OutputFacts facts;
  /// Absent for a sorted output whose scores the runtime does not show.
  std::optional<Fidelity> fidelity;

  Criterion count(const Share& lost, double limit, Counting counting) const {
    return by_count(lost, most_loss.value_or(limit), counting, most_loss.has_value());
  }
  Criterion margins(const Share& likely, double limit) const {
    return by_margins(likely, most_loss.value_or(limit), most_loss.has_value());
  }
  /// "under 90.0%", for a figure that tells what was kept.
  std::string least_kept(double limit) const;
};

struct Assessment {
  /// The first is the task's plainest measure, which gives the verdict its sentence.
  std::vector<Criterion> criteria;
  /// The share that is kept in the task's own measure: of answers, overlap, boxes or members.
  std::optional<double> agreement;
  std::optional<double> divergence;
  std::optional<double> column_snr_db;
  std::optional<std::pair<double, double>> perplexity;  ///< The original's, and the result's.
  std::optional<double> word_errors;
};

/// A certain reading holds alone. Guesses hold all together and beside `Values`, so that a wrong
/// one can only make the verdict stricter.
enum class Certainty : uint8_t { No, Guess, Certain };

struct Task {
  OutputKind kind = OutputKind::Values;
  /// Adds nothing if the output's shape or role rules the task out. With `is_chosen`, the caller
  /// named this task, and only the shape counts.
  void (*add)(const Observation& seen, bool is_chosen, Tally& tally) = nullptr;
  Certainty (*recognize)(const Tally& tally, const OutputFacts& facts) = nullptr;
  /// Gives no criteria if nothing was added.
  Assessment (*assess)(const Tally& tally, const Demands& demands) = nullptr;
  /// Whether the original gave every sample the same answer. Null where that cannot happen.
  bool (*has_one_answer)(const Tally& tally) = nullptr;
};

/// In the order of `OutputKind`, which is also that of precedence among certain readings.
std::span<const Task> all_tasks();
const Task& task_of(OutputKind kind);

Task silent_task();
Task detections_task();
Task anchors_task();
Task set_task();
Task mask_task();
Task classes_task();
Task indices_task();
Task labels_task();
Task ranking_task();
Task embedding_task();
Task values_task();
Task tokens_task();
Task transcript_task();

Criterion snr_criterion(const Fidelity& fidelity, double least_db);
Criterion cosine_criterion(const Fidelity& fidelity, double least);
Criterion divergence_criterion(const Share& divergence, double most);

inline bool is_sorted(OutputRole role) {
  return role == OutputRole::SortedIds || role == OutputRole::SortedRows ||
         role == OutputRole::BoxList;
}

}  // namespace bitpress
