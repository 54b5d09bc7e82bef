#pragma once

#include <span>

#include "core/base/json_fwd.h"
#include "core/rules/target/check.h"
#include "core/rules/target/fast_path.h"

namespace bitpress {

/// From the API's `Target`: a name such as "micro", or an object with `runtime` and the options.
void from_json(const Json& json, Target& target);
void to_json(Json& json, const Target& target);
void to_json(Json& json, const TargetProblem& problem);

/// The API's `SlowOp[]`.
Json slow_ops_json(const Model& model, std::span<const SlowOp> slow_ops);

}  // namespace bitpress
