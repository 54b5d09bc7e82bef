#include "core/validate/sample_survey.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/range.h"
#include "core/format/model/decode.h"

namespace bitpress {
namespace {

/// Sums with random signs keep distances, and this many keep them within about a fifth.
constexpr size_t kSketchWidth = 64;

/// A near-copy lies within a tenth of its own distance from the typical sample. This is the square.
constexpr double kNearCopyShare = 0.01;
/// With fewer features, different samples often lie that close by chance.
constexpr size_t kFewestNearCopyFeatures = 16;
/// These bound the time and the memory. In a larger set, a few copies that go unseen do no harm.
constexpr size_t kMostSketches = 1 << 14;
constexpr size_t kMostComparedSketches = 1 << 10;
constexpr size_t kMostHashes = 1 << 16;

/// Real data has heavy tails, but no such gap between its largest values and all the rest.
constexpr float kLeastWildGap = 100;
constexpr size_t kMostWildSamples = 8;
constexpr double kMostWildShare = 0.01;
constexpr size_t kFewestSurveyedSamples = 8;

/// Samples show one scene if what varies among them has under this share of the power of the
/// pattern that they have in common. Different pictures or sounds have far more than all of it.
constexpr double kLeastSceneVariation = 0.1;
/// A smaller input is a row of a table, whose fields' means are no scene.
constexpr size_t kFewestSceneValues = 256;
constexpr size_t kFewestSceneRows = 16;

std::vector<float> surveyed_values(const Array& array) {
  const auto memory = array.data.load();
  const ByteView bytes = memory->as<uint8_t>();
  if (!is_numeric(array.type)) return {bytes.begin(), bytes.end()};
  std::vector<float> values(bytes.empty() ? 0 : element_count(array.shape));
  unpack_floats(array.type, bytes, 0, values);
  // The values that mask something out would hide all the others.
  std::ranges::replace_if(
      values, [](float value) { return !(std::abs(value) < kSentinelMagnitude); }, 0);
  return values;
}

void append_sketch(std::span<const float> values, std::vector<float>& sketch) {
  std::vector<double> sums(std::min(values.size(), kSketchWidth));
  uint64_t signs = 1;
  for (size_t first = 0; first < values.size(); first += kSketchWidth) {
    signs = signs * 6364136223846793005U + 1442695040888963407U;
    const uint64_t mixed = signs ^ (signs >> 32);
    for (size_t at = 0; at < std::min(kSketchWidth, values.size() - first); ++at) {
      // A branch on a random bit would be mispredicted half of the time.
      const auto sign = static_cast<uint32_t>(~mixed >> at & 1) << 31;
      sums[at] += std::bit_cast<float>(std::bit_cast<uint32_t>(values[first + at]) ^ sign);
    }
  }
  sketch.insert(sketch.end(), sums.begin(), sums.end());
}

/// A channel's mean, such as gravity or a background spectrum, is no part of a scene.
void append_pattern(Shape shape, std::vector<float> values, std::vector<float>& sketch) {
  if (shape.size() > 1 && shape.front() == 1) shape.erase(shape.begin());
  if (shape.size() < 2 || values.size() < kFewestSceneValues) return;
  const size_t width = shape.back();
  const size_t rows = values.size() / width;
  if (rows < kFewestSceneRows) return;
  std::vector<double> means(width);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < width; ++column) means[column] += values[row * width + column];
  }
  for (double& mean : means) mean /= static_cast<double>(rows);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < width; ++column)
      values[row * width + column] -= static_cast<float>(means[column]);
  }
  append_sketch(values, sketch);
}

float middle_of(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void SampleSurvey::add(const Sample& sample, bool judges) {
  OfSignature& own = signatures_[sample.subgraph];
  const size_t place = count_++;
  Sketch sketch{place};
  std::vector<float> pattern;
  for (size_t input = 0; input < sample.inputs.size(); ++input) {
    const Array& array = sample.inputs[input];
    std::vector<float> values = surveyed_values(array);
    append_sketch(values, sketch.values);
    if (array.type == TensorType::Float32 && !values.empty()) {
      const auto [least, most] = std::ranges::minmax(values);
      std::vector<WildSample>& peaks = own.peaks[input];
      const WildSample found{place, input, std::max(-least, most)};
      peaks.insert(std::ranges::upper_bound(peaks, found.peak, std::greater(), &WildSample::peak),
                   found);
      if (peaks.size() > kMostWildSamples + 1) peaks.pop_back();
    }
    const bool is_signal = array.type == TensorType::Float32 || type_row(array.type).bits <= 16;
    if (judges && is_signal && array.type != TensorType::Bool && is_numeric(array.type) &&
        !values.empty() && sample.inputs.size() == 1) {
      append_pattern(array.shape, std::move(values), pattern);
    }
  }
  own.samples += 1;

  // The standard hash has only 32 bits here, which would make copies of unlike samples.
  uint64_t hash = 0xCBF29CE484222325U;
  for (const float value : sketch.values) {
    hash = (hash ^ std::bit_cast<uint32_t>(value)) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  if (judges) {
    if (own.judging_samples++ == 0) own.first_judging_hash = hash;
    own.has_unlike_samples |= hash != own.first_judging_hash;
    own.scene.samples += pattern.empty() ? 0 : 1;
    own.scene.sums.resize(std::max(own.scene.sums.size(), pattern.size()));
    for (size_t at = 0; at < pattern.size(); ++at) {
      own.scene.sums[at] += pattern[at];
      own.scene.squares += double{pattern[at]} * pattern[at];
    }
  }
  if (const auto known = own.places_by_hash.find(hash); known != own.places_by_hash.end()) {
    exact_copies_[place] = known->second;
    return;
  }
  if (own.places_by_hash.size() < kMostHashes) own.places_by_hash[hash] = place;
  const bool is_alike =
      own.sketches.empty() || own.sketches[0].values.size() == sketch.values.size();
  if (own.sketches.size() < kMostSketches && is_alike) own.sketches.push_back(std::move(sketch));
}

/// Each feature counts by its own spread, so that a column in large units hides no other.
void SampleSurvey::find_near_copies(const std::vector<Sketch>& sketches, Survey& survey) {
  std::vector<std::vector<float>> scaled(sketches.size());
  for (size_t feature = 0; feature < sketches.front().values.size(); ++feature) {
    std::vector<float> column;
    column.reserve(sketches.size());
    for (const Sketch& sketch : sketches) column.push_back(sketch.values[feature]);
    const float middle = middle_of(column);
    double deviation = 0;
    for (const float value : column)
      deviation += std::abs(value - middle) / static_cast<double>(column.size());
    for (size_t number = 0; number < sketches.size() && deviation > 0; ++number) {
      scaled[number].push_back(static_cast<float>((column[number] - middle) / deviation));
    }
  }
  if (scaled.front().size() < kFewestNearCopyFeatures) return;
  std::vector<size_t> firsts;
  for (size_t number = 0; number < sketches.size(); ++number) {
    const std::vector<float>& own = scaled[number];
    double most = 0;
    for (const float value : own) most += kNearCopyShare * value * value;
    const auto first = std::ranges::find_if(firsts, [&](size_t other) {
      double distance = 0;
      for (size_t at = 0; at < own.size() && distance <= most; ++at) {
        distance += (own[at] - scaled[other][at]) * (own[at] - scaled[other][at]);
      }
      return distance <= most;
    });
    if (first != firsts.end()) {
      survey.copies[sketches[number].place] = sketches[*first].place;
    } else if (firsts.size() < kMostComparedSketches) {
      firsts.push_back(number);
    }
  }
}

void SampleSurvey::find_wild(const OfSignature& own, Survey& survey) {
  if (own.samples < kFewestSurveyedSamples) return;
  const auto most =
      static_cast<size_t>(std::ceil(kMostWildShare * static_cast<double>(own.samples)));
  for (const auto& [input, peaks] : own.peaks) {
    size_t count = std::min(most, peaks.size() - 1);
    while (count > 0 &&
           !(peaks[count].peak > 0 && peaks[count - 1].peak >= kLeastWildGap * peaks[count].peak)) {
      --count;
    }
    for (WildSample wild : std::span(peaks).first(count)) {
      wild.usual_peak = peaks[count].peak;
      if (!std::ranges::contains(survey.wild, wild.place, &WildSample::place))
        survey.wild.push_back(wild);
    }
  }
}

bool SampleSurvey::is_one_scene(const OfSignature& own) {
  if (own.judging_samples < kFewestSurveyedSamples) return false;
  const Scene& scene = own.scene;
  double common = 0;
  for (const double sum : scene.sums) common += sum * sum / scene.samples;
  return !own.has_unlike_samples || scene.squares - common < kLeastSceneVariation * common;
}

Survey SampleSurvey::finish() const {
  Survey survey;
  for (const auto& [subgraph, own] : signatures_) {
    find_near_copies(own.sketches, survey);
    find_wild(own, survey);
    survey.is_one_scene |= is_one_scene(own);
  }
  for (const auto& [place, first] : exact_copies_) {
    const auto near = survey.copies.find(first);
    survey.copies[place] = near == survey.copies.end() ? first : near->second;
  }
  return survey;
}

}  // namespace bitpress
