#include "core/graph/verify/verify.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <limits>

#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

using Catch::Matchers::ContainsSubstring;
using enum TensorType;

constexpr TensorIndex kInput{0};
constexpr TensorIndex kWeights{1};
constexpr TensorIndex kBias{2};
constexpr TensorIndex kDense{3};
constexpr TensorIndex kReshaped{4};
constexpr TensorIndex kSum{5};
constexpr TensorIndex kOutput{6};

Tensor quantized(std::string name, TensorType type, Shape shape, std::vector<float> scales,
                 int64_t zero_point = 0) {
  std::vector<int64_t> zero_points(scales.size(), zero_point);
  return {.name = std::move(name),
          .type = type,
          .shape = std::move(shape),
          .quantization = {std::move(scales), std::move(zero_points)}};
}

/// FULLY_CONNECTED, RESHAPE, ADD and LOGISTIC in int8.
Model sound_model() {
  Model model;
  model.subgraphs.push_back(
      {.tensors = {quantized("input", Int8, {1, 2}, {0.5F}, 3),
                   quantized("weights", Int8, {2, 2}, {0.25F, 0.5F}),
                   quantized("bias", Int32, {2}, {0.125F, 0.25F}),
                   quantized("dense", Int8, {1, 2}, {2}, -7),
                   quantized("reshaped", Int8, {2}, {2}, -7), quantized("sum", Int8, {2}, {4}),
                   quantized("output", Int8, {2}, {0x1p-8F}, -128)},
       .operators = {{.code = OpCode::FullyConnected,
                      .inputs = {kInput, kWeights, kBias},
                      .outputs = {kDense}},
                     {.code = OpCode::Reshape, .inputs = {kDense}, .outputs = {kReshaped}},
                     {.code = OpCode::Add, .inputs = {kReshaped, kReshaped}, .outputs = {kSum}},
                     {.code = OpCode::Logistic, .inputs = {kSum}, .outputs = {kOutput}}},
       .inputs = {kInput},
       .outputs = {kOutput}});
  model.signatures = {{"main", kMainSubgraph, {{"x", kInput}}, {{"y", kOutput}}}};
  update_versions(model);
  return model;
}

std::string problems_of(const Model& model) {
  std::string text;
  for (const Fault& fault : find_faults(model)) text += fault.problem + "\n";
  return text;
}

}  // namespace

TEST_CASE("The verifier finds each kind of fault") {
  Model model = sound_model();
  REQUIRE(problems_of(model).empty());
  Subgraph& graph = model.subgraphs[kMainSubgraph];
  std::string expected;

  SECTION("a scale of 0") {
    graph.tensors[kWeights].quantization.scales[1] = 0;
    expected = "has the scale 0";
  }
  SECTION("an infinite scale") {
    graph.tensors[kInput].quantization.scales[0] = std::numeric_limits<float>::infinity();
    expected = "has the scale";
  }
  SECTION("a zero point out of range") {
    graph.tensors[kInput].quantization.zero_points[0] = 128;
    expected = "zero point 128";
  }
  SECTION("a float operand of an integer op") {
    graph.tensors[kDense] = {.name = "dense", .shape = {1, 2}};
    expected = "'dense' is float32 beside int8 data";
  }
  SECTION("an integer operand of a float op") {
    graph.operators[OpIndex{1}].code = OpCode::Sin;
    expected = "it computes in float";
  }
  SECTION("a wrong bias scale") {
    graph.tensors[kBias].quantization.scales[1] = 0.26F;
    expected = "bias scale of channel 1";
  }
  SECTION("a wrong bias type") {
    graph.tensors[kBias].type = Int64;
    expected = "bias is int64";
  }
  SECTION("scales along the wrong axis") {
    graph.tensors[kWeights].quantization.axis = 1;
    expected = "along axis 1";
  }
  SECTION("asymmetric weights") {
    graph.tensors[kWeights].quantization.zero_points[0] = 1;
    expected = "zero point other than 0";
  }
  SECTION("a RESHAPE that changes the scale") {
    graph.tensors[kReshaped].quantization.scales[0] = 3;
    expected = "must have the scale and zero point of 'dense'";
  }
  SECTION("a fixed output that is not kept") {
    graph.tensors[kOutput].quantization.zero_points[0] = 0;
    expected = "that the kernel fixes";
  }
  SECTION("an output scale on which ADD aborts") {
    graph.tensors[kSum].quantization.scales[0] = 1e-9F;
    expected = "too small for the kernel";
  }
  SECTION("an old op version") {
    graph.operators[OpIndex{0}].version = 3;
    expected = "its types need 4";
  }
  SECTION("a signature that points inside the graph") {
    model.signatures[0].outputs[0].tensor = kSum;
    expected = "'y' is no input or output";
  }
  SECTION("a call whose subgraph stores a tensor differently") {
    Operator& call = graph.operators[OpIndex{1}];
    call.code = OpCode::StablehloComposite;
    call.options.set("decomposition_subgraph_index", int64_t{1});
    model.subgraphs.push_back(
        {.tensors = {quantized("inner", Int8, {2}, {1})}, .inputs = {kInput}, .outputs = {kInput}});
    expected = "store a tensor differently";
  }
  CHECK_THAT(problems_of(model), ContainsSubstring(expected));
}

TEST_CASE("Releases compare by number") {
  CHECK(is_older_runtime("2.3.0", "2.11.0"));
  CHECK(is_older_runtime("", "1.5.0"));
  CHECK_FALSE(is_older_runtime("2.3", "2.3.0"));
  CHECK(first_runtime_with(OpCode::FullyConnected, 12) == "2.17.0");
  CHECK(first_runtime_with(OpCode::FullyConnected, 99).empty());
}

}  // namespace bitpress
