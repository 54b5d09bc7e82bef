#include "core/validate/output_tallies.h"

#include "core/validate/metrics.h"

namespace bitpress {
namespace {

enum DifferenceList : uint8_t { kSignalPower, kNoisePower, kNoiseOfSignal, kCosineDistance };

}  // namespace

void OutputTallies::add_difference(const Compared& seen) {
  const bool is_compared = seen.found.size() == seen.expected.size();
  const Energy energy = energy_of(seen.expected, is_compared ? seen.found : seen.expected);
  const auto count = static_cast<double>(seen.expected.size());
  difference_.at(kSignalPower).add(energy.signal, count);
  if (!is_compared) return;
  difference_.at(kNoisePower).add(energy.noise, count);
  difference_.at(kNoiseOfSignal).add(energy.noise, energy.signal);
  difference_.at(kCosineDistance).add(1 - cosine_of(energy), 1);
}

void OutputTallies::add(const Observation& seen, std::optional<OutputKind> chosen) {
  add_difference(seen);
  if (seen.expected.empty()) return;
  for (const Task& task : all_tasks()) {
    if (chosen.value_or(task.kind) == task.kind)
      task.add(seen, chosen.has_value(), tasks_[static_cast<size_t>(task.kind)]);
  }
}

void OutputTallies::write_to(std::vector<double>& doubles) const {
  difference_.write_to(doubles);
  for (const Tally& tally : tasks_) tally.write_to(doubles);
}

void OutputTallies::merge(std::span<const double>& doubles) {
  difference_.merge(doubles);
  for (Tally& tally : tasks_) tally.merge(doubles);
}

int64_t OutputTallies::compared_samples() const {
  return static_cast<int64_t>(difference_(kNoisePower).samples);
}

int64_t OutputTallies::seen_samples() const {
  return static_cast<int64_t>(difference_(kSignalPower).samples);
}

Fidelity OutputTallies::fidelity() const {
  const Share distance = difference_(kCosineDistance);
  return {snr_db(difference_(kSignalPower).value(), difference_(kNoisePower).value()),
          difference_(kNoiseOfSignal).error_db(), 1 - distance.value(), distance.error_db()};
}

std::vector<OutputKind> OutputTallies::recognize(const OutputFacts& facts) const {
  std::vector<OutputKind> guesses;
  for (const Task& task : all_tasks()) {
    const Certainty certainty = task.recognize((*this)[task.kind], facts);
    if (certainty == Certainty::Certain) return {task.kind};
    if (certainty == Certainty::Guess) guesses.push_back(task.kind);
  }
  return guesses;
}

}  // namespace bitpress
