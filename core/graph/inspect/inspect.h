#pragma once

// The facts of a model as JSON, in the forms of wasm/src/types/inspection.ts.

#include <vector>

#include "core/base/json_fwd.h"
#include "core/format/container/litertlm.h"
#include "core/format/model/model.h"
#include "core/graph/inspect/tensor_values.h"

namespace bitpress {

/// `ModelInterface`
Json interface_json(const Model& model);

/// `Inspection`, but for `container`. Reads no weights.
Json inspection_json(const Model& model, uint64_t file_bytes);

/// `Inspection.container`
Json container_json(const std::vector<Section>& sections, size_t chosen);

/// `TensorDetail`, but for its typed arrays.
Json tensor_detail_json(const Model& model, TensorRef ref, const TensorValues& values);

}  // namespace bitpress
