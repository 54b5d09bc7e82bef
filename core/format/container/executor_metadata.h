#pragma once

// The section of a container that tells LiteRT-LM how to drive its decoder.

#include "core/format/container/litertlm.h"

namespace bitpress {

/// How many tokens a local mask lets through, counting the newest, if the container says so.
std::optional<size_t> sliding_window_of(const std::vector<Section>& sections);

}  // namespace bitpress
