#include "core/validate/sample_survey.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <functional>
#include <random>

namespace bitpress {
namespace {

using Maker = std::function<float(size_t sample, size_t at)>;

/// A normal value that depends on its arguments alone.
float noise_at(size_t sample, size_t at) {
  std::minstd_rand random(
      static_cast<uint32_t>(std::hash<std::string>()(std::to_string(sample * 100003 + at))));
  return std::normal_distribution<float>()(random);
}

Survey survey_of(const Shape& shape, size_t samples, const Maker& make) {
  SampleSurvey survey;
  for (size_t sample = 0; sample < samples; ++sample) {
    std::vector<float> values(element_count(shape));
    for (size_t at = 0; at < values.size(); ++at) values[at] = make(sample, at);
    survey.add({.inputs = {{TensorType::Float32, shape, Data::copy_of(bytes_of(values))}}}, true);
  }
  return survey.finish();
}

TEST_CASE("the survey tells copies, wild samples and one scene from ordinary data") {
  const Shape picture{1, 16, 16, 3};
  const auto [name, shape, make, copies, wild,
              is_one_scene] = GENERATE_COPY(table<std::string, Shape, Maker, size_t, size_t, bool>({
      {"different pictures", picture, noise_at, 0, 0, false},
      {"each four times", picture, [](size_t n, size_t at) { return noise_at(n / 4, at); }, 30, 0,
       false},
      {"each twice, saved again", picture,
       [](size_t n, size_t at) { return noise_at(n / 2, at) + 0.02F * noise_at(n + 100, at); }, 20,
       0, false},
      {"noisy frames of one scene", picture,
       [](size_t n, size_t at) { return noise_at(999, at) + 0.1F * noise_at(n, at); }, 0, 0, true},
      {"one row again and again",
       {1, 4},
       [](size_t, size_t at) { return noise_at(0, at); },
       39,
       0,
       true},
      {"vibration beside gravity",
       {1, 128, 3},
       [](size_t n, size_t at) { return (at % 3 == 2 ? 9.8F : 0) + 0.01F * noise_at(n, at); },
       0,
       0,
       false},
      {"a table with one huge column",
       {1, 20},
       [](size_t n,
          size_t at) { return at == 0 ? 1e6F * static_cast<float>(1 + n % 2) : noise_at(n, at); },
       0,
       0,
       false},
      {"points close together on a line",
       {1, 1},
       [](size_t n, size_t) { return 1 + 1e-3F * static_cast<float>(n); },
       0,
       0,
       false},
      {"quiet sounds and one loud one",
       {1, 300},
       [](size_t n, size_t at) { return (n == 7 ? 1 : 1e-3F) * noise_at(n, at); },
       0,
       1,
       false},
  }));
  CAPTURE(name);
  const Survey survey = survey_of(shape, 40, make);
  CHECK(survey.copies.size() == copies);
  CHECK(survey.wild.size() == wild);
  CHECK(survey.is_one_scene == is_one_scene);
}

}  // namespace
}  // namespace bitpress
