#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// Removes what TFLite Micro never reads: names, signatures, recorded ranges, the appended ZIP and
/// all metadata but its own. While there is any of that, tensors and buffers keep their indices.
void strip_for_device(Model& model);

}  // namespace bitpress
