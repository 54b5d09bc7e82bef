#include <cmath>
#include <limits>
#include <new>
#include <stdexcept>

#include "core/base/json.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

using emscripten::val;

const Json* field(const Json& options, const char* key, bool (Json::*has_type)() const noexcept,
                  std::string_view type_text) {
  const auto found = options.find(key);
  if (found == options.end() || found->is_null()) return nullptr;
  if (!((*found).*has_type)()) {
    fail(ErrorKind::BadArgument, "The option ", in_quotes(key), " must be ", type_text, ", not ",
         json_text(*found));
  }
  return &*found;
}

val failure(ErrorKind kind, const std::string& message) {
  val answer = val::object();
  answer.set("errorKind", std::string(name_of(kind)));
  answer.set("errorMessage", message);
  return answer;
}

}  // namespace

const Json& Call::options() const {
  if (!options_) {
    options_ = std::make_shared<const Json>(
        parse_json(request_["options"].as<std::string>(), ErrorKind::BadArgument, "An option"));
  }
  return *options_;
}

std::optional<double> Call::number(const char* key) const {
  const Json* value = field(options(), key, &Json::is_number, "a number");
  return value != nullptr ? std::optional(value->get<double>()) : std::nullopt;
}

std::optional<int32_t> Call::integer(const char* key) const {
  const auto value = number(key);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || std::abs(*value) > std::numeric_limits<int32_t>::max()) {
    fail(ErrorKind::BadArgument, "The option ", in_quotes(key), " must be an integer, not ",
         *value);
  }
  return static_cast<int32_t>(*value);
}

std::optional<std::string> Call::text(const char* key) const {
  const Json* value = field(options(), key, &Json::is_string, "a string");
  return value != nullptr ? std::optional(value->get<std::string>()) : std::nullopt;
}

bool Call::flag(const char* key, bool otherwise) const {
  const Json* value = field(options(), key, &Json::is_boolean, "true or false");
  return value != nullptr ? value->get<bool>() : otherwise;
}

void Call::reply(const Json& result) { reply_json_text(json_text(result)); }

val run_guarded(void (*function)(Call&), const val& request) {
  try {
    Call call(request);
    function(call);
    return call.answer();
  } catch (const Error& error) {
    return failure(error.kind(), error.what());
  } catch (const Json::exception& error) {
    const std::string_view detail = error.what();
    return failure(ErrorKind::BadArgument,
                   concat("An option is wrong: ", detail.substr(detail.find("] ") + 2)));
  } catch (const std::bad_alloc&) {
    return failure(ErrorKind::OutOfMemory, "Out of memory: the engine can use up to 4 GB");
  } catch (const std::length_error&) {
    return failure(ErrorKind::OutOfMemory, "Out of memory: one list would need more than 2 GB");
  } catch (const std::exception& error) {
    return failure(ErrorKind::Internal, concat("A fault in Bitpress: ", error.what()));
  }
}

}  // namespace bitpress::bindings
