#pragma once

#include "core/format/model/model.h"

namespace bitpress {

/// Writes ops that an Ethos-U lacks as ops that it has: a square or a division by a constant as a
/// MUL, and an ADD_N of two as an ADD. Each keeps its place and its output, so the statistics of
/// the model still hold.
void use_npu_forms(Model& model);

}  // namespace bitpress
