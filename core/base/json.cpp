#include "core/base/json.h"

#include "core/base/limits.h"

namespace bitpress {

Json parse_json(std::string_view text, ErrorKind kind, std::string_view what) {
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > limits::kNestingDepth) {
      fail(ErrorKind::Limit, what, " nests deeper than ", limits::kNestingDepth, " levels");
    }
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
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
