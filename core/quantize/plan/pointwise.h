#pragma once

// A dynamic convolution rounds its input with one scale for the whole picture, which ruins gated
// networks. A 1x1 convolution is also a FULLY_CONNECTED op over the pixels, whose dynamic form has
// a scale for each pixel, and so loses next to nothing.

#include "core/format/model/model.h"
#include "core/rules/target/target.h"

namespace bitpress {

bool is_pointwise(const Model& model, OpRef ref);
bool can_be_per_pixel(const Target& target);

}  // namespace bitpress
