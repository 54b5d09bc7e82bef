#include "core/propose/compress/compress.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <numeric>

#include "core/format/model/edit.h"
#include "core/format/model/graph.h"
#include "core/graph/normalize/normalize.h"

namespace bitpress {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr int32_t kExtent = 64;
constexpr size_t kElements = size_t{kExtent} * kExtent;
constexpr std::string_view kMemoryPlan = "OfflineMemoryAllocation";

/// One op whose second input is a square constant.
Model model_with(OpCode code, Tensor input, TensorType type, ByteView weights) {
  Model model;
  Subgraph& graph = model.subgraphs.emplace_back();
  graph.inputs = {graph.tensors.add(std::move(input))};
  graph.outputs = {graph.tensors.add({.name = "output", .type = type, .shape = {1, kExtent}})};
  const TensorIndex constant = add_constant(
      model, kMainSubgraph, {.name = "weights", .type = type, .shape = {kExtent, kExtent}},
      Data::copy_of(weights));
  graph.operators.add(
      {.code = code, .inputs = {graph.inputs[0], constant}, .outputs = graph.outputs});
  return model;
}

Model dense_model(const std::vector<float>& levels) {
  std::vector<float> weights(kElements);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = levels[i % levels.size()];
  return model_with(OpCode::FullyConnected, {.name = "input", .shape = {1, kExtent}},
                    TensorType::Float32, bytes_of(weights));
}

Model compressed_with_memory_plan(LutForm form) {
  Model model =
      compress(dense_model({0, 1}), {.index_bits = 1, .form = form}, {}, ignore_progress).model;
  set_metadata(model, kMemoryPlan, Data::copy_of(std::vector<uint8_t>(12)));
  return model;
}

}  // namespace

TEST_CASE("a table of plain integers is never clustered") {
  std::vector<int32_t> ids(kElements);
  std::iota(ids.begin(), ids.end(), 0);
  const Model model =
      model_with(OpCode::EmbeddingLookup, {.name = "row", .type = TensorType::Int32, .shape = {1}},
                 TensorType::Int32, bytes_of(ids));
  CHECK_THROWS_WITH(compress(model, {.index_bits = 4}, {}, ignore_progress),
                    ContainsSubstring("it holds indices or sizes"));
}

TEST_CASE("joining the two zeros loses nothing") {
  const Compression result =
      compress(dense_model({0.0F, -0.0F, 1.0F}), {.index_bits = 1}, {}, ignore_progress);
  REQUIRE(result.tensors.size() == 1);
  CHECK(result.is_lossless());
}

TEST_CASE("a memory plan does not outlive the decode ops that it counts") {
  Model model = compressed_with_memory_plan(LutForm::DecodeOp);
  const Normalized normalized = normalize(model);
  CHECK(std::ranges::count(normalized.warnings, "stale-metadata", &Warning::code) == 1);
  CHECK(decompress(model).size() == 1);
  CHECK(find_metadata(model, kMemoryPlan) == nullptr);
}

TEST_CASE("a memory plan stays where decompressing renumbers nothing") {
  Model model = compressed_with_memory_plan(LutForm::Metadata);
  CHECK(decompress(model).empty());
  CHECK(find_metadata(model, kMemoryPlan) != nullptr);
}

}  // namespace bitpress
