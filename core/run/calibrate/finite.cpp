#include "core/run/calibrate/finite.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/error.h"
#include "core/format/model/short_names.h"
#include "core/run/kernels/extremes.h"
#include "core/run/runtime/interpreter.h"

namespace bitpress {
namespace {

constexpr int32_t kInfinityBits = 0x7F800000;

/// As integers, magnitudes order finite < infinite < NaN, and this loop vectorizes.
int32_t largest_magnitude_bits(std::span<const float> values) {
  int32_t largest = 0;
  for (const float value : values) {
    largest = std::max(largest, std::bit_cast<int32_t>(value) & 0x7FFFFFFF);
  }
  return largest;
}

Range without_sentinels(Range extremes, std::span<const float> values) {
  if (extremes.min > -kSentinelMagnitude && extremes.max < kSentinelMagnitude) return extremes;
  Range range;
  for (const float value : values) {
    if (std::abs(value) < kSentinelMagnitude) range.include({value, value});
  }
  return range;
}

class NanFinder final : public Observer {
 public:
  void on_op(OpContext& context) override {
    for (int position = 0; position < context.output_count() && !source; ++position) {
      const Value& output = context.output(position);
      if (output.type == TensorType::Float32 && has_nan(output.as<float>())) source = context.ref();
    }
  }

  std::optional<OpRef> source;
};

}  // namespace

Range usable_range(std::span<const float> values) {
  return without_sentinels(kernels::extremes(values), values);
}

Range usable_range(const Value& value) {
  const auto values = value.as<float>();
  return value.range ? without_sentinels(*value.range, values) : usable_range(values);
}

bool has_nan(std::span<const float> values) {
  return largest_magnitude_bits(values) > kInfinityBits;
}

void feed_finite(Interpreter& interpreter, const Sample& sample) {
  feed(interpreter, sample);
  for (const TensorIndex input : interpreter.model().subgraphs[sample.subgraph].inputs) {
    const Value& value = interpreter.value({sample.subgraph, input});
    if (value.type != TensorType::Float32) continue;
    const auto values = value.as<float>();
    if (largest_magnitude_bits(values) < kInfinityBits) continue;
    // Minus infinity is how a mask hides a position.
    const auto bad = std::ranges::find_if(
        values, [](float x) { return std::isnan(x) || (std::isinf(x) && x > 0); });
    if (bad == values.end()) continue;
    fail(ErrorKind::BadData, "There is ", std::isnan(*bad) ? "a NaN" : "an infinite value", " in ",
         sample.origin.empty() ? "a sample" : sample.origin, ", at element ", bad - values.begin(),
         " of input ", quoted_name(value.tensor->name), ".");
  }
}

std::optional<OpRef> find_nan_source(const Model& model, const Sample& sample) {
  Interpreter interpreter(model, {.skip_unsupported = true});
  NanFinder finder;
  interpreter.set_observer(&finder);
  feed(interpreter, sample);
  interpreter.invoke(sample.subgraph);
  return finder.source;
}

}  // namespace bitpress
