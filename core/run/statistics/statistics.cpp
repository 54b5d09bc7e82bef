#include "core/run/statistics/statistics.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

/// The mean of two means, where `share` of the samples are behind the second.
std::vector<float> blend(const std::vector<float>& a, const std::vector<float>& b, double share,
                         std::string_view name) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  if (a.size() != b.size()) {
    fail(ErrorKind::BadData, "The statistics of ", quoted_name(name), " have moments of ", a.size(),
         " and of ", b.size(), " entries, so they come from different models");
  }
  std::vector<float> mean(a.size());
  for (size_t i = 0; i < a.size(); ++i) {
    mean[i] = static_cast<float>(a[i] * (1 - share) + b[i] * share);
  }
  return mean;
}

void merge_moments(TensorStatistics& into, const TensorStatistics& more, std::string_view name) {
  if (!more.hessian && more.mu2.empty()) return;
  if (!into.hessian && into.mu2.empty()) into.moment_samples = 0;
  into.moment_samples += more.moment_samples;
  const double share = into.moment_samples == 0 ? 0.5
                                                : static_cast<double>(more.moment_samples) /
                                                      static_cast<double>(into.moment_samples);
  into.mu2 = blend(into.mu2, more.mu2, share, name);
  if (into.hessian && more.hessian) {
    into.hessian =
        std::make_shared<std::vector<float>>(blend(*into.hessian, *more.hessian, share, name));
  } else if (more.hessian) {
    into.hessian = more.hessian;
  }
}

}  // namespace

void merge(Statistics& into, const Statistics& more) {
  for (const auto& [name, other] : more.tensors) {
    const auto [entry, is_new] = into.tensors.try_emplace(name, other);
    if (is_new) continue;
    TensorStatistics& tensor = entry->second;
    tensor.range.include(other.range);
    tensor.rank = std::max(tensor.rank, other.rank);
    tensor.pinned = tensor.pinned || other.pinned;
    if (tensor.histogram && other.histogram) {
      tensor.histogram->merge(*other.histogram);
    } else {
      tensor.histogram.reset();
    }
    merge_moments(tensor, other, name);
  }
  into.sample_count += more.sample_count;
  into.from_random_samples |= more.from_random_samples;
  if (into.other_metadata.empty()) into.other_metadata = more.other_metadata;
}

void set_range(Statistics& statistics, std::string_view name, Range range, int32_t rank) {
  if (range.empty() || !std::isfinite(range.min) || !std::isfinite(range.max)) {
    fail(ErrorKind::BadArgument, "The range for ", quoted_name(name),
         " must be finite with min at most max, not [", range.min, ", ", range.max, "]");
  }
  TensorStatistics& tensor = statistics.tensors[std::string(name)];
  tensor.range = range;
  tensor.rank = rank;
  tensor.pinned = true;
}

}  // namespace bitpress
