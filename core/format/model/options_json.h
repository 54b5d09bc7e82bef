#pragma once

#include "core/base/json_fwd.h"
#include "core/format/model/options.h"

namespace bitpress {

/// An object by the schema's field names, with enums by name and byte vectors as lists of numbers.
Json options_json(const Options& options);

/// The inverse. Refuses an unknown table, field or enum value as ErrorKind::BadArgument.
Options options_from_json(std::string_view table, const Json& fields);

/// JSON has no number for NaN or an infinity, so these cross as JavaScript spells them, in text.
Json real_json(float value);
float real_from(const Json& value);
std::vector<float> reals_from(const Json& list);

}  // namespace bitpress
