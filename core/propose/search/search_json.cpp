#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/json.h"
#include "core/propose/search/search.h"
#include "core/rules/recipe/parse.h"

namespace bitpress {
namespace {

constexpr std::array<std::string_view, kMethodCount> kMethodNames = {
    "products", "gates",    "norms",    "masks", "equalization",   "attention", "consumerRanges",
    "ranges",   "clipping", "rounding", "refit", "biasCorrection", "rotation",  "awq"};

std::optional<double> number_at(const Json& json, const char* key) {
  const Json value = json.value(key, Json());
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

Methods methods_without(const Json& names) {
  Methods methods = Methods::all();
  for (size_t method = 0; method < kMethodCount; ++method) {
    for (const Json& name : names) {
      if (name.get<std::string>() == kMethodNames[method])
        methods = methods.with(static_cast<Method>(method), false);
    }
  }
  return methods;
}

Json methods_json(Methods methods) {
  Json names = Json::array();
  for (size_t method = 0; method < kMethodCount; ++method) {
    if (methods.has(static_cast<Method>(method))) names.push_back(kMethodNames[method]);
  }
  return names;
}

}  // namespace

void from_json(const Json& json, SearchOptions& options) {
  options.best = json.value("effort", Json()) == "best";
  options.min_snr_db = number_at(json, "minSnr");
  if (const auto bytes = number_at(json, "maxBytes")) {
    options.max_bytes = static_cast<uint64_t>(std::min(*bytes, 0x1p53));
  }
  options.time_budget_seconds = number_at(json, "timeBudget");
  options.curve = json.value("curve", Json()) == true;
  if (json.value("widen", Json()) == true) {
    options.best = true;
    options.widening = {.margin_db = kWideningMarginDb, .saving = Saving::IntegerWork};
  }
  options.methods = methods_without(json.value("without", Json()));
}

void to_json(Json& json, const ExpectedSpeed& speed) {
  json = {{"native", speed.native}, {"webAssembly", speed.web_assembly}};
}

void to_json(Json& json, const SearchReport& report) {
  json = {{"fittedSamples", report.fitted_samples},
          {"heldOutSamples", report.held_out_samples},
          {"methods", methods_json(report.methods)},
          {"trials", Json::array()},
          {"curve", Json::array()},
          {"outOfTime", report.out_of_time}};
  if (!report.summary.empty()) json["summary"] = report.summary;
  if (report.fast_snr_db) json["fastSnrDb"] = *report.fast_snr_db;
  if (report.best_snr_db) json["bestSnrDb"] = *report.best_snr_db;
  for (const Trial& trial : report.trials) {
    json["trials"].push_back(
        {{"methods", methods_json(trial.methods)}, {"snrDb", trial.snr_db}, {"kept", trial.kept}});
    if (trial.divergence) json["trials"].back()["divergence"] = *trial.divergence;
  }
  for (const CurvePoint& point : report.curve) {
    json["curve"].push_back({{"bytes", point.bytes},
                             {"snrDb", point.snr_db},
                             {"worstSnrDb", point.worst_snr_db},
                             {"slowOps", point.slow_ops},
                             {"precisions", point.precisions},
                             {"recipe", point.recipe},
                             {"finding", point.finding},
                             {"chosen", point.chosen}});
    if (point.speed) json["curve"].back()["expectedSpeed"] = *point.speed;
  }
}

}  // namespace bitpress
