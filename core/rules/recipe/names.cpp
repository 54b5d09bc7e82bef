#include "core/rules/recipe/names.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "core/base/text.h"

namespace bitpress {
namespace {

constexpr std::string_view kTransposeConv = "CONV_2D_TRANSPOSE";
constexpr std::string_view kCustomOp = "CUSTOM_OP";

/// Levenshtein's distance, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j - 1] + 1});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

std::string type_text(const TensorConfig& config) {
  return concat(config.is_float ? "float" : config.is_unsigned ? "uint" : "int", config.bits);
}

}  // namespace

std::string_view name_of(Algorithm algorithm) { return algorithm_row(algorithm).key; }

std::string_view name_of(RangeMethod method) { return kRangeMethods[static_cast<int>(method)]; }

std::string_view name_of(Mode mode) {
  constexpr std::string_view kModes[] = {"float", "weight-only", "dynamic", "static"};
  return kModes[static_cast<int>(mode)];
}

std::string granularity_name(const TensorConfig& config) {
  if (config.granularity == Granularity::Block) return concat("BLOCKWISE_", config.block_size);
  return config.granularity == Granularity::Channel ? "CHANNELWISE" : "TENSORWISE";
}

std::string operation_name(OpCode code) {
  if (code == OpCode::TransposeConv) return std::string(kTransposeConv);
  return code == OpCode::Custom ? std::string(kCustomOp) : name_of(code);
}

std::optional<OpCode> operation_named(std::string_view name) {
  if (name == kTransposeConv) return OpCode::TransposeConv;
  return name == kCustomOp ? OpCode::Custom : op_code_named(name);
}

std::vector<std::string> operation_names() {
  return {
      std::string(kAnyOperation),
      std::string(kInputOperation),
      std::string(kOutputOperation),
#define BITPRESS_OP(identifier, name, code) operation_name(OpCode::identifier),
#include "core/format/model/op_codes.inc"
#undef BITPRESS_OP
  };
}

std::optional<std::string_view> likely_meant(std::string_view word,
                                             std::span<const std::string_view> choices) {
  std::optional<std::string_view> nearest;
  size_t least = word.size() <= 4 ? 2 : 3;
  for (const std::string_view choice : choices) {
    if (word.size() > choice.size() + least) continue;
    const size_t distance = edit_distance(word, choice);
    if (distance < least) {
      least = distance;
      nearest = choice;
    }
  }
  return nearest;
}

std::string setting_text(const OpSetting& setting) {
  if (setting.mode() == Mode::Float) return "float";
  const TensorConfig& weights = setting.weights;
  std::string text = concat(name_of(setting.mode()), ", ", type_text(weights), " weights");
  if (weights.granularity == Granularity::Block) {
    text += concat(" in blocks of ", weights.block_size);
  } else if (!weights.is_float) {
    text += weights.granularity == Granularity::Channel ? " per channel" : " per tensor";
  }
  if (setting.activations) text += concat(", ", type_text(*setting.activations), " activations");
  if (!algorithm_row(setting.algorithm).is_plain()) {
    text += concat(", ", name_of(setting.algorithm));
  }
  return text;
}

}  // namespace bitpress
