#pragma once

// A dynamic convolution rounds its input with one scale for the whole picture, which ruins gated
// networks. A 1x1 convolution is also a FULLY_CONNECTED op over the pixels, whose dynamic form has
// a scale for each pixel, and so loses next to nothing.

#include "core/format/model/model.h"
#include "core/rules/ops/setting.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// The weights' algorithm parameter with which a recipe asks for that form.
inline constexpr const char* kPerPixel = "per_pixel";

bool is_per_pixel(const OpSetting& setting);
bool is_pointwise(const Model& model, OpRef ref);
bool can_be_per_pixel(const Target& target);

}  // namespace bitpress
