#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// Reads a .tflite file. Buffers become slices of `file`: no weights are loaded. The result has
/// passed `check_model`.
Model read_model(const Data& file);

}  // namespace bitpress
