#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/json.h"
#include "core/recipe/parse.h"
#include "core/search/search.h"

namespace bitpress {
namespace {

constexpr std::array<std::string_view, kMethodCount> kMethodNames = {
    "gates",  "norms",    "masks",    "equalization", "consumerRanges",
    "ranges", "clipping", "rounding", "refit",        "biasCorrection"};

[[noreturn]] void refuse(const char* key, const Json& value, std::string_view expected) {
  fail(ErrorKind::BadArgument, "The option `", key, "` is ", json_text(value), "; it must be ",
       expected, ".");
}

std::optional<double> number_in(const Json& json, const char* key, double least, double most,
                                std::string_view expected) {
  const Json value = json.value(key, Json());
  if (value.is_null()) return std::nullopt;
  if (!value.is_number() || value < least || value > most) refuse(key, value, expected);
  return value.get<double>();
}

Methods methods_without(const Json& names) {
  std::string expected = "a list of these methods:";
  for (const std::string_view name : kMethodNames) expected += concat(" ", name);
  if (!names.is_null() && !names.is_array()) refuse("without", names, expected);
  Methods methods = Methods::all();
  for (const Json& name : names) {
    const auto found =
        std::ranges::find(kMethodNames, name.is_string() ? name.get<std::string>() : "");
    if (found == kMethodNames.end()) refuse("without", names, expected);
    methods = methods.with(static_cast<Method>(found - kMethodNames.begin()), false);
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
  const Json effort = json.value("effort", Json());
  if (!effort.is_null() && effort != "fast" && effort != "best") {
    refuse("effort", effort, R"("fast" or "best")");
  }
  options.best = effort == "best";
  options.min_snr_db = number_in(json, "minSnr", -200, 200, "from -200 to 200 dB");
  if (const auto bytes = number_in(json, "maxBytes", 1, 0x1p53, "a positive count of bytes")) {
    options.max_bytes = static_cast<uint64_t>(*bytes);
  }
  options.time_budget_seconds = number_in(json, "timeBudget", 0, INFINITY, "0 or more seconds");
  options.curve = json.value("curve", Json()) == true;
  options.methods = methods_without(json.value("without", Json()));
}

void to_json(Json& json, const SearchReport& report) {
  json = {{"fittedSamples", report.fitted_samples},
          {"heldOutSamples", report.held_out_samples},
          {"methods", methods_json(report.methods)},
          {"trials", Json::array()},
          {"curve", Json::array()},
          {"outOfTime", report.out_of_time}};
  if (report.fast_snr_db) json["fastSnrDb"] = *report.fast_snr_db;
  if (report.best_snr_db) json["bestSnrDb"] = *report.best_snr_db;
  for (const Trial& trial : report.trials) {
    json["trials"].push_back(
        {{"methods", methods_json(trial.methods)}, {"snrDb", trial.snr_db}, {"kept", trial.kept}});
  }
  for (const CurvePoint& point : report.curve) {
    json["curve"].push_back({{"bytes", point.bytes},
                             {"snrDb", point.snr_db},
                             {"worstSnrDb", point.worst_snr_db},
                             {"slowOps", point.slow_ops},
                             {"precisions", point.precisions},
                             {"recipe", point.recipe},
                             {"chosen", point.chosen}});
  }
}

}  // namespace bitpress
