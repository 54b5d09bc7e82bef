#pragma once

#include <cstdint>

#include "core/format/model/model.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// About how large a file Vela writes for a model that it has yet to compile.
uint64_t estimate_compiled_size(const Model& model, Runtime runtime);

}  // namespace bitpress
