#include "core/base/json.h"
#include "core/run/calibrate/calibrator.h"

namespace bitpress {

void to_json(Json& json, const CalibrationNotes& notes) {
  Json reaches = Json::array();
  for (const Reach& reach : notes.reaches) {
    reaches.push_back(
        {reach.tensor.subgraph, reach.tensor.tensor, reach.first, reach.second, reach.origin});
  }
  json = {{"samples", notes.samples}, {"reaches", reaches}, {"warnings", notes.warnings}};
}

void from_json(const Json& json, CalibrationNotes& notes) {
  notes.samples = json.at("samples");
  for (const Json& row : json.at("reaches")) {
    notes.reaches.push_back({{row.at(0), row.at(1)}, row.at(2), row.at(3), row.at(4)});
  }
  for (const Json& warning : json.at("warnings")) {
    notes.warnings.push_back({warning.at("code"), warning.at("message")});
  }
}

void from_json(const Json& options, StateOptions& state) {
  if (options.contains("keepState")) state.keep_state = options["keepState"].get<bool>();
  if (!options.contains("links")) return;
  for (const Json& link : options["links"])
    state.links.push_back({link.at("output"), link.at("input")});
}

}  // namespace bitpress
