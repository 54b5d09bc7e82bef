#include "core/validate/tasks/task.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"

namespace bitpress {
namespace {

constexpr std::string_view kKindNames[] = {
    "silent",  "detections", "anchors", "set",    "mask",       "classes", "indices", "labels",
    "ranking", "embedding",  "values",  "tokens", "transcript", "state",   "derived"};

}  // namespace

std::string_view name_of(OutputKind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::optional<OutputKind> output_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == std::end(kKindNames)) return std::nullopt;
  return static_cast<OutputKind>(found - kKindNames);
}

Shape Compared::axes() const {
  // A dynamic output that came out longer in one model has lost its shape.
  Shape extents = element_count(shape) == expected.size()
                      ? shape
                      : Shape{static_cast<int32_t>(expected.size())};
  std::erase(extents, 1);
  return extents;
}

std::string Demands::least_kept(double limit) const {
  return concat("under ", percent_text(1 - most_loss.value_or(limit)));
}

std::span<const Task> all_tasks() {
  static const std::array kTasks{silent_task(),    detections_task(), anchors_task(), set_task(),
                                 mask_task(),      classes_task(),    indices_task(), labels_task(),
                                 ranking_task(),   embedding_task(),  values_task(),  tokens_task(),
                                 transcript_task()};
  return kTasks;
}

const Task& task_of(OutputKind kind) { return all_tasks()[static_cast<size_t>(kind)]; }

Criterion snr_criterion(const Fidelity& fidelity, double least_db) {
  const double error = std::pow(10, -fidelity.snr_db / 20);
  return by_measure(fidelity.snr_db - least_db, fidelity.snr_error_db)
      .saying(concat("SNR ", snr_text(fidelity.snr_db)), concat("under ", least_db),
              error < 10 ? concat("Differs from the original by ", percent_text(error))
                         : "Differs wholly from the original");
}

Criterion cosine_criterion(const Fidelity& fidelity, double least) {
  return by_measure(room_db(1 - fidelity.cosine, 1 - least), fidelity.cosine_error_db)
      .saying(concat("cosine ", decimal_text(fidelity.cosine, 4)), concat("under ", least),
              concat("Gives vectors with a similarity of ", decimal_text(fidelity.cosine, 4),
                     " to the original's"));
}

Criterion divergence_criterion(const Share& divergence, double most) {
  return by_measure(room_db(divergence.value(), most), divergence.error_db())
      .saying(concat("softmax KL ", decimal_text(divergence.value(), 4)), concat("over ", most),
              divergence.value() > most ? "Gives clearly other probabilities than the original"
                                        : "Gives nearly the original's probabilities");
}

}  // namespace bitpress
