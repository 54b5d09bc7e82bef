#pragma once

// What a quantization did. wasm/src/types/report.ts is its JSON form.

#include <optional>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/graph/firmware/footprint.h"
#include "core/propose/auto/choose.h"
#include "core/quantize/plan/plan.h"

namespace bitpress {

struct LayerReport {
  OpRef place;            ///< In the result.
  OpIndex float_index{};  ///< In the float model; kInsertedOp for an op that an algorithm added.
  std::string op;
  std::string name;
  std::string short_name;
  std::string scope;
  OpPrecision precision = OpPrecision::Float32;
  FloatReason reason;
  std::optional<WeightFormat> weights;
  std::optional<double> weight_snr_db;
  uint64_t float_bytes = 0;
  uint64_t bytes = 0;
};

struct PortReport {
  SubgraphIndex subgraph{};
  std::string name;
  TensorType type = TensorType::Float32;
  Shape shape;
  Encoding encoding;
};

/// An op of the result that the target's delegate no longer takes.
struct SlowLayer {
  OpRef place;
  std::string op;
  std::string name;
  std::string short_name;
  std::string reason;
};

struct Report {
  uint64_t original_bytes = 0;
  uint64_t bytes = 0;
  std::string min_runtime_version;
  int conversions = 0;
  std::vector<LayerReport> layers;
  std::vector<PortReport> inputs;
  std::vector<PortReport> outputs;
  std::vector<Warning> warnings;
  std::optional<Recipe>
      recipe;  ///< The one that the result follows, which a search may have chosen.
  std::optional<Validation> validation;
  Verdict verdict;
  std::string passing_recipe;
  std::vector<SlowLayer> slow_ops;
  std::optional<ExpectedSpeed> expected_speed;
  std::optional<Footprint> footprint;
  std::optional<Footprint> int8_footprint;  ///< Of plain int8, where the result has int16 layers.
  std::optional<AutoReport> automatic;
  std::optional<SearchReport> search;
  bool suggests_four_bits = false;  ///< For a language model that `auto` kept wider.

  struct Section;
  std::vector<Section> sections;  ///< For a .litertlm file, whose own report has no layers.
};

struct Report::Section {
  size_t index = 0;
  std::string model_type;
  Report report;
};

void to_json(Json& json, const Report& report);

}  // namespace bitpress
