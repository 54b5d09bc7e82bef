#pragma once

// The facts of a model as JSON, in the forms of wasm/src/types/inspection.ts.

#include <string>

#include "core/base/json_fwd.h"
#include "core/model/model.h"

namespace bitpress {

/// `ModelInterface`
Json interface_json(const Model& model);

}  // namespace bitpress
