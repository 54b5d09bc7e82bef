#include "core/base/json.h"
#include "core/run/calibrate/calibrator.h"

namespace bitpress {

void from_json(const Json& options, StateOptions& state) {
  if (options.contains("keepState")) state.keep_state = options["keepState"].get<bool>();
  if (!options.contains("links")) return;
  for (const Json& link : options["links"])
    state.links.push_back({link.at("output"), link.at("input")});
}

}  // namespace bitpress
