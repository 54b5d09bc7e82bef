// Whole jobs on the page's example model, for ThreadSanitizer to watch.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fstream>
#include <random>

#include "core/format/model/reader.h"
#include "core/format/model/writer.h"
#include "core/graph/normalize/normalize.h"
#include "core/pipeline/quantize.h"
#include "core/rules/recipe/parse.h"
#include "core/run/calibrate/calibrator.h"
#include "tests/native/threads/scoped_threads.h"

namespace bitpress {
namespace {

/// Counts its reads without a lock, as a JavaScript reader would: only the main thread may read.
class HostFile final : public ByteSource {
 public:
  explicit HostFile(const char* path) {
    std::ifstream file(path, std::ios::binary);
    bytes_.assign(std::istreambuf_iterator<char>(file), {});
  }

  uint64_t size() const override { return bytes_.size(); }

  void read(uint64_t offset, MutableByteView into) const override {
    on_main_thread([&] {
      ++reads_;
      std::copy_n(bytes_.data() + offset, into.size(), into.data());
    });
  }

 private:
  std::vector<uint8_t> bytes_;
  mutable size_t reads_ = 0;
};

std::vector<Sample> random_samples(const Model& model, size_t count) {
  const Tensor& input = model[TensorRef{kMainSubgraph, model.subgraphs[kMainSubgraph].inputs[0]}];
  std::mt19937 random(1);
  std::vector<Sample> samples;
  std::vector<float> values(element_count(input.shape));
  while (samples.size() < count) {
    for (float& value : values) value = std::uniform_real_distribution<float>()(random);
    samples.push_back({.inputs = {{input.type, input.shape, Data::copy_of(bytes_of(values))}}});
  }
  return samples;
}

std::vector<uint8_t> quantized_example(const SearchOptions& search, size_t count) {
  const ScopedThreads threads({count});
  const Data file(std::make_shared<HostFile>(EXAMPLE_MODEL));
  const Model model = read_model(file);
  const std::vector<Sample> samples = random_samples(model, 6);
  const Model normalized = normalize(model).model;
  Calibrator calibrator(normalized, {});
  calibrator.add(samples);
  const Statistics statistics = calibrator.take_statistics();
  const QuantizeJob job{
      {.search = search, .allow_degraded = true}, statistics, samples, std::span(samples).first(3)};
  return serialize(quantize(model, file.size(), built_in_recipe("static_wi8_ai8"), job).model)
      .to_vector<uint8_t>();
}

}  // namespace

TEST_CASE("a whole job writes the same bytes on one thread and on four") {
  const SearchOptions search =
      GENERATE(SearchOptions{.best = true, .is_brief = true}, SearchOptions{.min_snr_db = 20});
  const bool are_equal = quantized_example(search, 4) == quantized_example(search, 1);
  CHECK(are_equal);
}

}  // namespace bitpress
