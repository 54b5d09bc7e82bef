#pragma once

// What calibration learned, by tensor name. docs/statistics.md describes the saved form.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/data.h"
#include "core/base/histogram.h"
#include "core/base/range.h"

namespace bitpress {

struct TensorStatistics {
  Range range;
  int32_t rank = 0;  ///< AI Edge Quantizer needs `min` and `max` nested this deep.

  /// The range was set by hand or by alignment, so no range method may narrow it.
  bool pinned = false;
  std::optional<Histogram> histogram;

  /// How many samples `hessian` and `mu2` are the mean of. Both see a sample as a matrix X whose
  /// rows are as long as the weight's rows in the FULLY_CONNECTED op that reads it.
  int64_t moment_samples = 0;
  std::shared_ptr<const std::vector<float>> hessian;  ///< For GPTQ: 2 X'X, square; or null.
  std::vector<float> mu2;                             ///< For OSCAR: each column's mean square.
};

struct Statistics {
  std::map<std::string, TensorStatistics, std::less<>> tensors;
  int64_t sample_count = 0;
  bool from_random_samples = false;  ///< Wholly or in part.
  std::string other_metadata;  ///< A JSON object, or empty: a loaded file's fields that we keep.

  const TensorStatistics* find(std::string_view name) const {
    const auto found = tensors.find(name);
    return found == tensors.end() ? nullptr : &found->second;
  }
};

/// Ranges unite, histograms add, and moments are averaged by their sample counts. A histogram that
/// only one side has is dropped, as it would no longer describe the range.
void merge(Statistics& into, const Statistics& more);

/// Pins the range, adding the tensor if it is new. Refuses one that is empty or not finite.
void set_range(Statistics& statistics, std::string_view name, Range range, int32_t rank);

/// AI Edge Quantizer's JSON form. Faults are ErrorKind::BadData and name the tensor.
Statistics parse_statistics(std::string_view text);
std::string statistics_text(const Statistics& statistics);

/// The same text. That of the Hessians is never held, but made as it is read.
Data statistics_file(const Statistics& statistics);

}  // namespace bitpress
