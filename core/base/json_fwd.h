#pragma once

// For headers. The full library is slow to compile: only files named *_json.cpp include json.h.

#include <nlohmann/json_fwd.hpp>

namespace bitpress {

using Json = nlohmann::json;

}  // namespace bitpress
