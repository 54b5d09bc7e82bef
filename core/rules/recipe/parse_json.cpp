#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/json.h"
#include "core/rules/recipe/names.h"
#include "core/rules/recipe/parse.h"
#include "core/rules/recipe/regex/program.h"
#include "core/rules/recipe/support.h"

namespace bitpress {
namespace {

using Names = std::span<const std::string_view>;

constexpr std::string_view kRuleKeys[] = {"regex", "operation", "algorithm_key", "op_config"};
constexpr std::string_view kOpKeys[] = {"weight_tensor_config", "activation_tensor_config",
                                        "compute_precision",    "explicit_dequantize",
                                        "skip_checks",          "min_weight_elements"};
constexpr std::string_view kParameters[] = {"max_hadamard_size", "range_method", "percentile",
                                            "headroom", "per_pixel"};
constexpr std::string_view kTensorKeys[] = {"num_bits",     "symmetric",    "granularity",
                                            "dtype",        "block_size",   "algorithm_params",
                                            kParameters[0], kParameters[1], kParameters[2]};
constexpr std::string_view kGranularities[] = {"TENSORWISE",   "CHANNELWISE",   "BLOCKWISE_32",
                                               "BLOCKWISE_64", "BLOCKWISE_128", "BLOCKWISE_256"};
constexpr std::string_view kTypes[] = {"INT", "UINT", "FLOAT"};
constexpr std::string_view kPrecisions[] = {"FLOAT", "INTEGER"};

/// All of a recipe's regexes together, by regex::Program::size.
constexpr size_t kLargestPrograms = size_t{1} << 24;

std::string advice(std::string_view word, Names choices) {
  if (const auto meant = likely_meant(word, choices)) return concat(". Did you mean ", *meant, "?");
  if (choices.size() > std::size(kAlgorithmKeys)) return "";
  std::string text = ". The choices are ";
  for (const std::string_view choice : choices) {
    text += concat(choice, choice == choices.back() ? "" : ", ");
  }
  return text;
}

/// An object within a rule, which knows its path for messages. Null counts as absent.
class Fields {
 public:
  Fields(const Json& json, int rule, std::string path)
      : json_(json), rule_(rule), path_(std::move(path)) {
    if (!json.is_object()) throw RuleError(rule_, path_, "must be an object");
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view fault) const {
    throw RuleError(rule_, path_to(key), fault);
  }

  /// Where other keys are free, only a slip for a known one is refused.
  void check_keys(Names known, bool others_are_free) const {
    for (const auto& [key, value] : json_.items()) {
      if (std::ranges::contains(known, key) || (others_are_free && !likely_meant(key, known))) {
        continue;
      }
      refuse(key, concat("unknown key", advice(key, known)));
    }
  }

  bool has(std::string_view key) const {
    const auto found = json_.find(key);
    return found != json_.end() && !found->is_null();
  }

  Fields object(std::string_view key) const { return {value(key), rule_, path_to(key)}; }

  const std::string& text(std::string_view key) const {
    if (!value(key).is_string()) refuse_value(key, "a string");
    return value(key).get_ref<const std::string&>();
  }

  size_t choice(std::string_view key, Names choices) const {
    const std::string& word = text(key);
    const auto found = std::ranges::find(choices, word);
    if (found != choices.end()) return found - choices.begin();
    refuse(key, concat(in_quotes(word), " is unknown", advice(word, choices)));
  }

  bool flag(std::string_view key, bool absent) const {
    if (has(key) && !value(key).is_boolean()) refuse_value(key, "true or false");
    return has(key) ? value(key).get<bool>() : absent;
  }

  double number(std::string_view key) const {
    if (!value(key).is_number()) refuse_value(key, "a number");
    return value(key).get<double>();
  }

  int64_t count(std::string_view key) const {
    const double amount = number(key);
    if (amount < 0 || amount > 0x1p53 || amount != std::floor(amount)) {
      refuse_value(key, "a whole number, 0 or more");
    }
    return static_cast<int64_t>(amount);
  }

  [[noreturn]] void refuse_value(std::string_view key, std::string_view wanted) const {
    refuse(key, concat("must be ", wanted, ", not ", json_text(value(key)).substr(0, 60)));
  }

 private:
  const Json& value(std::string_view key) const {
    if (!has(key)) refuse(key, "is missing");
    return *json_.find(key);
  }

  std::string path_to(std::string_view key) const {
    return concat(path_, path_.empty() ? "" : ".", key);
  }

  const Json& json_;
  int rule_;
  std::string path_;
};

void read_parameters(const Fields& fields, TensorConfig& config) {
  if (fields.has("max_hadamard_size")) {
    config.algorithm_params["max_hadamard_size"] =
        static_cast<double>(fields.count("max_hadamard_size"));
  }
  if (fields.has("range_method")) {
    config.range_method = static_cast<RangeMethod>(fields.choice("range_method", kRangeMethods));
  }
  if (fields.has("percentile")) {
    const double percentile = fields.number("percentile");
    if (percentile <= 50 || percentile > 100) {
      fields.refuse_value("percentile", "above 50 and at most 100");
    }
    config.algorithm_params["percentile"] = percentile;
  }
  if (fields.has("per_pixel")) {
    const int64_t is_on = fields.count("per_pixel");
    if (is_on > 1) fields.refuse_value("per_pixel", "0 or 1");
    config.algorithm_params["per_pixel"] = static_cast<double>(is_on);
  }
  if (fields.has("headroom")) {
    const double headroom = fields.number("headroom");
    if (headroom < 1 || headroom > 256) fields.refuse_value("headroom", "from 1 to 256");
    config.algorithm_params["headroom"] = headroom;
  }
}

void read_granularity(const Fields& fields, TensorConfig& config) {
  const int64_t block_size = fields.has("block_size") ? fields.count("block_size") : 0;
  const bool bare_blocks = fields.has("granularity") && fields.text("granularity") == "BLOCKWISE";
  if (bare_blocks && block_size == 0) fields.refuse("granularity", "BLOCKWISE needs a block_size");
  if (fields.has("granularity") && !bare_blocks) {
    const size_t choice = fields.choice("granularity", kGranularities);
    config.granularity = static_cast<Granularity>(std::min<size_t>(choice, 2));
    config.block_size = choice >= 2 ? 8 << choice : 0;
  }
  if (block_size == 0) return;
  if (block_size != 32 && block_size != 64 && block_size != 128 && block_size != 256) {
    fields.refuse_value("block_size", "32, 64, 128 or 256");
  }
  config.granularity = Granularity::Block;
  config.block_size = static_cast<int>(block_size);
}

TensorConfig read_tensor_config(const Fields& fields, bool for_weights) {
  fields.check_keys(kTensorKeys, false);
  TensorConfig config;
  const std::string_view type = kTypes[fields.has("dtype") ? fields.choice("dtype", kTypes) : 0];
  config.is_float = type == "FLOAT";
  config.is_unsigned = type == "UINT";
  if (for_weights && config.is_unsigned) fields.refuse_value("dtype", "INT or FLOAT for weights");

  const int64_t bits = fields.count("num_bits");
  if (config.is_float) {
    if (for_weights && bits != 16) fields.refuse_value("num_bits", "16 for FLOAT weights");
  } else if (bits != 8 && bits != 16 && !(for_weights && (bits == 4 || bits == 2))) {
    fields.refuse_value("num_bits", for_weights ? "8, 4 or 2" : "8 or 16");
  }
  config.bits = static_cast<int>(std::min<int64_t>(bits, 64));
  config.symmetric = fields.flag("symmetric", true);
  read_granularity(fields, config);
  if (fields.has("algorithm_params")) {
    const Fields parameters = fields.object("algorithm_params");
    parameters.check_keys(kParameters, true);
    read_parameters(parameters, config);
  }
  read_parameters(fields, config);
  return config;
}

void check_algorithm(const Fields& fields, const OpSetting& setting) {
  const AlgorithmRow& algorithm = algorithm_row(setting.algorithm);
  const Fields weights = fields.object("weight_tensor_config");
  const std::string purpose = concat(" for ", algorithm.key);
  if (algorithm.stores == Stores::Float16) {
    if (!setting.weights.is_float) weights.refuse("dtype", "must be FLOAT" + purpose);
    if (setting.integer_compute) fields.refuse("compute_precision", "must be FLOAT" + purpose);
  } else if (!algorithm.is_plain()) {
    if (setting.weights.bits > 8) weights.refuse("num_bits", "must be 8, 4 or 2" + purpose);
    if (algorithm.scales != ScaleSearch::MinMax && !setting.weights.symmetric) {
      weights.refuse("symmetric", "must be true" + purpose);
    }
  }
}

void read_op_config(const Fields& fields, OpSetting& setting) {
  fields.check_keys(kOpKeys, false);
  setting.weights = read_tensor_config(fields.object("weight_tensor_config"), true);
  setting.integer_compute =
      fields.has("compute_precision") && fields.choice("compute_precision", kPrecisions) == 1;
  setting.explicit_dequantize = fields.flag("explicit_dequantize", false);
  setting.skip_checks = fields.flag("skip_checks", false);
  if (fields.has("min_weight_elements")) {
    setting.min_weight_elements = fields.count("min_weight_elements");
  }
  if (fields.has("activation_tensor_config")) {
    setting.activations = read_tensor_config(fields.object("activation_tensor_config"), false);
    if (!setting.activations->is_float && !setting.integer_compute) {
      fields.refuse("compute_precision", "must be INTEGER when activations are quantized");
    }
    if (!setting.activations->is_float && setting.weights.is_float) {
      fields.refuse("weight_tensor_config.dtype", "must be INT when activations are quantized");
    }
  }
  check_algorithm(fields, setting);
}

std::string read_operation(const Fields& fields) {
  if (const auto code = operation_named(fields.text("operation"))) return operation_name(*code);
  static const std::vector<std::string> names = operation_names();
  static const std::vector<std::string_view> choices(names.begin(), names.end());
  return names[fields.choice("operation", choices)];
}

Rule read_rule(const Json& json, int index, size_t& program_sizes) {
  const Fields fields(json, index, "");
  fields.check_keys(kRuleKeys, true);
  Rule rule{fields.text("regex"), read_operation(fields)};
  try {
    program_sizes += regex::compile(rule.regex).size();
  } catch (const Error& error) {
    fields.refuse("regex", error.what());
  }
  if (program_sizes > kLargestPrograms) {
    fields.refuse("regex", concat("the regexes so far have over ", kLargestPrograms, " parts"));
  }
  rule.setting.algorithm = static_cast<Algorithm>(fields.choice("algorithm_key", kAlgorithmKeys));
  if (rule.setting.mode() == Mode::Float) return rule;
  read_op_config(fields.object("op_config"), rule.setting);
  if (rule.operation == kAnyOperation) return rule;
  if (const auto reason = why_passed_over(operation_named(rule.operation), rule.setting)) {
    fields.refuse("op_config", *reason);
  }
  return rule;
}

Json parse_text(std::string_view text) {
  return parse_json(text, ErrorKind::BadRecipe, "The recipe");
}

Json built_in_json(const Json& name) {
  return parse_text(built_in_recipe_text(name.get_ref<const std::string&>()));
}

Json config_json(const TensorConfig& config) {
  Json json = {{"num_bits", config.bits},
               {"symmetric", config.symmetric},
               {"granularity", granularity_name(config)},
               {"dtype", kTypes[config.is_float      ? 2
                                : config.is_unsigned ? 1
                                                     : 0]}};
  for (const auto& [key, value] : config.algorithm_params) {
    // Python keeps 128.0 a float, which has no bit length.
    json["algorithm_params"][key] =
        value == std::floor(value) ? Json(static_cast<int64_t>(value)) : Json(value);
  }
  if (config.range_method != RangeMethod::MinMax) {
    json["algorithm_params"]["range_method"] = name_of(config.range_method);
  }
  return json;
}

}  // namespace

Rule rule_from_json(const Json& json, int index) {
  size_t program_sizes = 0;
  return read_rule(json, index, program_sizes);
}

Recipe recipe_from_json(const Json& json) {
  if (json.is_string()) return recipe_from_json(built_in_json(json));
  if (!json.is_array()) {
    fail(ErrorKind::BadRecipe, "A recipe is an array of rules",
         !json.is_object()        ? ""
         : json.contains("regex") ? ": put this rule in [ ]"
                                  : ". An object of recipes by model_type is for .litertlm files");
  }
  Recipe recipe;
  size_t program_sizes = 0;
  for (const Json& rule : json) {
    recipe.rules.push_back(read_rule(rule, static_cast<int>(recipe.rules.size()), program_sizes));
  }
  return recipe;
}

Recipe parse_recipe(std::string_view text) {
  const bool is_name = !text.empty() && text.find_first_of("[{\"") == std::string_view::npos;
  return recipe_from_json(is_name ? Json(text) : parse_text(text));
}

std::optional<Recipe> section_recipe(const Json& json, std::string_view model_type) {
  if (json.is_string()) return section_recipe(built_in_json(json), model_type);
  if (!json.is_object() || json.contains("regex")) return recipe_from_json(json);
  const std::string_view key = json.contains(model_type) ? model_type : "default";
  if (!json.contains(key)) return std::nullopt;
  try {
    return recipe_from_json(*json.find(key));
  } catch (const Error& error) {
    fail(error.kind(), "In the recipe for ", in_quotes(key), ": ", error.what());
  }
}

void to_json(Json& json, const Rule& rule) {
  const OpSetting& setting = rule.setting;
  json = {{"regex", rule.regex},
          {"operation", rule.operation},
          {"algorithm_key", name_of(setting.algorithm)}};
  if (setting.mode() == Mode::Float) return;
  Json& config = json["op_config"];
  config = {{"weight_tensor_config", config_json(setting.weights)},
            {"compute_precision", kPrecisions[setting.integer_compute ? 1 : 0]},
            {"explicit_dequantize", setting.explicit_dequantize},
            {"skip_checks", setting.skip_checks || is_beyond_peer(rule)},
            {"min_weight_elements", setting.min_weight_elements}};
  if (setting.activations) config["activation_tensor_config"] = config_json(*setting.activations);
}

void to_json(Json& json, const Recipe& recipe) { json = recipe.rules; }

}  // namespace bitpress
