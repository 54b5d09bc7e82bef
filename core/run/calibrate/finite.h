#pragma once

#include <optional>
#include <span>

#include "core/run/runtime/sample.h"
#include "core/run/runtime/value.h"

namespace bitpress {

/// The extremes of a float32 value without its sentinels, infinities and NaNs.
Range usable_range(const Value& value);
Range usable_range(std::span<const float> values);

bool has_nan(std::span<const float> values);

/// `feed`, refusing NaN or plus infinity as ErrorKind::BadData with the sample, input and position.
void feed_finite(Interpreter& interpreter, const Sample& sample);

/// The first op to write a NaN when the model runs on `sample`.
std::optional<OpRef> find_nan_source(const Model& model, const Sample& sample);

}  // namespace bitpress
