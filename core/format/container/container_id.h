#pragma once

#include <map>

#include "core/format/model/model.h"

namespace bitpress {

/// Of a UUID as text.
inline constexpr size_t kContainerIdLength = 36;

/// Replaces `id` with one that follows from it and from the new models, so that the same job gives
/// the same file. Reads only the start of each buffer.
void renew_container_id(MutableByteView id, const std::map<size_t, Model>& models);

}  // namespace bitpress
