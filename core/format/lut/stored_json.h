#pragma once

#include "core/base/json_fwd.h"
#include "core/format/lut/stored.h"

namespace bitpress {

/// "decode" or "metadata"
std::string_view name_of(LutForm form);
LutForm lut_form_named(std::string_view name);

/// `CompressionInspection` of wasm/src/types/compression.ts. Checks every index on the way.
Json compression_json(const Model& model);

}  // namespace bitpress
