#pragma once

// A look at the samples themselves, before any is trusted: which repeat others, which are far
// larger than the rest, and whether they all show one scene.

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/run/runtime/sample.h"

namespace bitpress {

struct WildSample {
  size_t place = 0;
  size_t input = 0;  ///< The position of the input in which it stands out.
  float peak = 0;
  float usual_peak = 0;  ///< The largest magnitude there among the samples that are not wild.
};

/// Places count the samples in the order in which they were added.
struct Survey {
  /// From the place of each copy or near-copy to that of the first sample like it.
  std::map<size_t, size_t> copies;
  std::vector<WildSample> wild;
  bool is_one_scene = false;
};

class SampleSurvey {
 public:
  /// Only the samples that `judge` the result count towards a scene.
  void add(const Sample& sample, bool judges);
  Survey finish() const;

 private:
  struct Sketch {
    size_t place = 0;
    std::vector<float> values;
  };

  /// Sums of the sketches of the inputs that have a layout in space or time.
  struct Scene {
    double samples = 0;
    std::vector<double> sums;
    double squares = 0;
  };

  struct OfSignature {
    size_t samples = 0;
    std::vector<Sketch> sketches;
    std::unordered_map<uint64_t, size_t> places_by_hash;
    std::map<size_t, std::vector<WildSample>> peaks;  ///< By input, the largest first.
    Scene scene;
    size_t judging_samples = 0;
    uint64_t first_judging_hash = 0;
    bool has_unlike_samples = false;
  };

  static void find_near_copies(const std::vector<Sketch>& sketches, Survey& survey);
  static void find_wild(const OfSignature& own, Survey& survey);
  static bool is_one_scene(const OfSignature& own);

  size_t count_ = 0;
  std::map<SubgraphIndex, OfSignature> signatures_;
  std::map<size_t, size_t> exact_copies_;
};

}  // namespace bitpress
