#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/json_fwd.h"

namespace bitpress {

/// Fails with `kind`, naming `what` ("The recipe") and the line, when the text is not JSON.
Json parse_json(std::string_view text, ErrorKind kind, std::string_view what);

/// Names in a model need not be UTF-8; bytes that are not become U+FFFD.
std::string json_text(const Json& value);

void to_json(Json& json, const Warning& warning);

}  // namespace bitpress
