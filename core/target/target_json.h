#pragma once

#include "core/base/json_fwd.h"
#include "core/target/check.h"

namespace bitpress {

/// From the API's `Target`: "litert", "micro", or an object with `runtime` and the options.
void from_json(const Json& json, Target& target);
void to_json(Json& json, const Target& target);
void to_json(Json& json, const TargetProblem& problem);

}  // namespace bitpress
