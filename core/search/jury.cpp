#include "core/search/jury.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/calibrate/finite.h"
#include "core/model/decode.h"
#include "core/runtime/interpreter.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

using Outputs = std::vector<std::vector<float>>;

/// Other samples vary as much as these, and a search favours the models that were lucky here.
constexpr double kMarginErrors = 2;

Outputs run(Interpreter& interpreter, const Sample& sample) {
  interpreter.reset_state();
  feed_finite(interpreter, sample);
  interpreter.invoke(sample.subgraph);
  Outputs outputs;
  for (const TensorIndex tensor : interpreter.model().subgraphs[sample.subgraph].outputs) {
    const TensorRef ref{sample.subgraph, tensor};
    const Value& value = interpreter.value(ref);
    outputs.emplace_back();
    if (is_numeric(value.type)) read_real(interpreter.model(), ref, value, outputs.back());
  }
  return outputs;
}

/// One output's energies, sample by sample.
struct Record {
  std::vector<double> signals;
  std::vector<double> noises;  ///< Of the first samples only, when not all were run.
};

double sum_of(const std::vector<double>& values) {
  return std::ranges::fold_left(values, 0.0, std::plus());
}

/// By the delta method: how far each sample pulls the ratio of the two sums.
double standard_error_db(const Record& record) {
  const double signal = sum_of(record.signals);
  const double noise = sum_of(record.noises);
  if (noise <= 0) return 0;
  double variance = 0;
  for (size_t sample = 0; sample < record.noises.size(); ++sample) {
    const double pull = record.signals[sample] / signal - record.noises[sample] / noise;
    variance += pull * pull;
  }
  return 10 / std::log(10.0) * std::sqrt(variance);
}

}  // namespace

Jury::Jury(const Model& model, std::span<const Sample> samples, const Pace& pace)
    : samples_(samples) {
  Interpreter interpreter(model);
  for (const Sample& sample : samples) {
    outputs_.push_back(run(interpreter, sample));
    pace.step(outputs_.size() - 1, samples.size()).tell(1);
  }
}

Score Jury::score(const Model& candidate, const Pace& pace, size_t sample_limit) const {
  Interpreter interpreter(candidate);
  std::map<std::pair<SubgraphIndex, size_t>, Record> records;
  const size_t run_count = std::min(sample_limit, samples_.size());
  for (size_t sample = 0; sample < samples_.size(); ++sample) {
    const bool is_run = sample < run_count;
    Outputs found = is_run ? run(interpreter, samples_[sample]) : outputs_[sample];
    for (size_t position = 0; position < found.size(); ++position) {
      std::vector<float> expected = outputs_[sample].at(position);
      make_comparable(expected, found[position]);
      const Energy energy = energy_of(expected, found[position]);
      Record& record = records[{samples_[sample].subgraph, position}];
      record.signals.push_back(energy.signal);
      if (is_run) record.noises.push_back(energy.noise);
    }
    if (is_run) pace.step(sample, run_count).tell(1);
  }

  const double flawless = snr_db(1, 0);
  Score score{.mean_db = flawless, .worst_db = flawless, .dependable_db = flawless};
  double count = 0;
  for (const auto& [output, record] : records) {
    const double signal = sum_of(record.signals) / static_cast<double>(record.signals.size());
    if (signal <= 0 || record.noises.empty()) continue;
    const double noise = sum_of(record.noises) / static_cast<double>(record.noises.size());
    const double db = snr_db(signal, noise);
    score.mean_db += (db - score.mean_db) / ++count;
    score.worst_db = std::min(score.worst_db, db);
    score.dependable_db =
        std::min(score.dependable_db, db - kMarginErrors * standard_error_db(record));
    score.relative_noise += noise / signal;
  }
  return score;
}

}  // namespace bitpress
