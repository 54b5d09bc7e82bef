#pragma once

// A model as the `ModelDescription` of wasm/src/types/model-description.ts, and back. Wherever that
// has bytes or a tensor's `data`, the JSON here has an index into a list of attachments.

#include <span>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/format/model/model.h"

namespace bitpress {

struct Attachment {
  /// A tensor's own type; or float32 for a 16-bit float, or int8 for a sub-byte type, to be packed.
  TensorType type = TensorType::Uint8;
  Data data;
};

/// Refuses what it cannot read as ErrorKind::BadArgument, but does not call `check_model`.
Model build_model(const Json& description, std::span<const Attachment> attachments);

Json describe_model(const Model& model, std::vector<Data>& attachments);

}  // namespace bitpress
