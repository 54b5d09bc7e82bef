#include "core/base/json.h"

#include <algorithm>

#include "core/base/limits.h"

namespace bitpress {

namespace {

/// The library's own hook for this makes parsing quadratic in the length of an array of objects.
int nesting_depth(std::string_view text) {
  int depth = 0;
  int deepest = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (in_string) {
      if (character == '\\') ++i;
      in_string = character != '"';
    } else if (character == '"') {
      in_string = true;
    } else if (character == '[' || character == '{') {
      deepest = std::max(deepest, ++depth);
    } else if (character == ']' || character == '}') {
      --depth;
    }
  }
  return deepest;
}

}  // namespace

Json parse_json(std::string_view text, ErrorKind kind, std::string_view what) {
  if (nesting_depth(text) > limits::kNestingDepth) {
    fail(ErrorKind::Limit, what, " nests deeper than ", limits::kNestingDepth, " levels");
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view detail = error.what();
    fail(kind, what, " is not valid JSON: ", detail.substr(detail.find("] ") + 2));
  }
}

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void to_json(Json& json, const Warning& warning) {
  json = {{"code", warning.code}, {"message", warning.message}};
}

}  // namespace bitpress
