#include "core/run/statistics/gather.h"

#include "core/base/tasks.h"

namespace bitpress {
namespace {

struct PackedTensor {
  std::string name;
  TensorStatistics plain;  ///< Without the next two.
  std::optional<std::vector<Histogram::Bin>> bins;
  std::vector<float> hessian;
};

auto fields_of(PackedTensor& tensor) {
  TensorStatistics& plain = tensor.plain;
  return std::tie(tensor.name, plain.range, plain.rank, plain.pinned, plain.moment_samples,
                  plain.mu2, tensor.bins, tensor.hessian);
}

using PackedStatistics = std::tuple<std::vector<PackedTensor>, int64_t, bool, std::string>;

PackedStatistics packed(Statistics statistics) {
  std::vector<PackedTensor> tensors;
  for (auto& [name, entry] : statistics.tensors) {
    PackedTensor& tensor = tensors.emplace_back(name);
    if (const auto histogram = std::exchange(entry.histogram, {})) tensor.bins = histogram->bins();
    if (const auto hessian = std::exchange(entry.hessian, {})) tensor.hessian = *hessian;
    tensor.plain = std::move(entry);
  }
  return {std::move(tensors), statistics.sample_count, statistics.from_random_samples,
          std::move(statistics.other_metadata)};
}

Statistics unpacked(PackedStatistics all) {
  auto& [tensors, sample_count, from_random_samples, other_metadata] = all;
  Statistics statistics{{}, sample_count, from_random_samples, std::move(other_metadata)};
  for (PackedTensor& tensor : tensors) {
    TensorStatistics& entry = statistics.tensors[tensor.name] = std::move(tensor.plain);
    if (tensor.bins) entry.histogram.emplace().add_bins(*tensor.bins);
    if (!tensor.hessian.empty())
      entry.hessian = std::make_shared<std::vector<float>>(std::move(tensor.hessian));
  }
  return statistics;
}

}  // namespace

Statistics gather_statistics(size_t tasks, const std::function<Statistics(size_t task)>& find) {
  Statistics all;
  run_tasks(
      tasks, [&](size_t task) { return packed(find(task)); },
      [&](size_t, PackedStatistics found) { merge(all, unpacked(std::move(found))); });
  return all;
}

}  // namespace bitpress
