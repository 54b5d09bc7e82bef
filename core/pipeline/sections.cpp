#include "core/pipeline/sections.h"

#include <algorithm>

#include "core/format/model/writer.h"
#include "core/pipeline/language.h"
#include "core/propose/language/steps.h"
#include "core/rules/ops/versions.h"
#include "core/rules/recipe/parse.h"

namespace bitpress {
namespace {

/// LiteRT-LM writes and reads a section's ports itself, and stops on an integer mask. Asking for
/// float32 overrules the recipe's INPUT and OUTPUT rules, and leaves ports of other types alone.
void keep_port_types(QuantizeOptions& options) {
  if (has_integer_ports(options)) {
    fail(ErrorKind::BadArgument,
         "The inputs and outputs of a container's models must keep their types, since LiteRT-LM "
         "writes and reads them. Leave the input and output types out.");
  }
  options.input_type = options.output_type = TensorType::Float32;
}

/// An embedder has no layer to fit, but its tables gain from the scales with the least error.
void clip_tables(Recipe& recipe) {
  for (Rule& rule : recipe.rules) {
    OpSetting& setting = rule.setting;
    if (setting.algorithm == Algorithm::MinMax && setting.mode() != Mode::Static &&
        setting.weights.bits < 8 && setting.weights.symmetric) {
      setting.algorithm = Algorithm::Mse;
    }
  }
}

class SectionQuantizer {
 public:
  SectionQuantizer(const Data& file, const SectionRecipes& recipes, const QuantizeJob& job)
      : file_(file),
        sections_(read_sections(file)),
        recipes_(recipes),
        job_(job),
        result_{.report = {.original_bytes = file.size()}} {
    job_.options.target.is_litert_lm = true;
    keep_port_types(job_.options);
  }

  QuantizedSections run() && {
    if (std::ranges::none_of(sections_, &Section::is_model))
      fail(ErrorKind::Unchanged, "The container holds no .tflite model.");
    // The main model comes last: it is judged with the new embedder, and gets the bytes left over.
    const size_t main = main_section(sections_);
    for (size_t index = 0; index < sections_.size(); ++index) {
      if (sections_[index].is_model() && index != main)
        attempt(index, &SectionQuantizer::side_model);
    }
    attempt(main, &SectionQuantizer::main_model);
    Report& report = result_.report;
    if (models_.empty())
      fail(ErrorKind::Unchanged, "No model in the container would change:", reasons_);
    std::ranges::sort(report.sections, {}, &Report::Section::index);
    sum_up(main);
    result_.file = replace_models(file_, models_);
    report.bytes = result_.file.size();
    return std::move(result_);
  }

 private:
  using Quantizer = Quantized (SectionQuantizer::*)(size_t index, std::optional<Recipe> recipe);

  std::string name_of_section(size_t index) const {
    const std::string& type = sections_[index].model_type;
    return concat("Section ", index, type.empty() ? "" : concat(" (", type, ")"));
  }

  bool is_embedder(size_t index) const {
    return index == embedder_section(sections_) || index == per_layer_embedder_section(sections_);
  }

  /// As it would be if it held its own weights.
  uint64_t bytes_of_section(size_t index, const Model& model) const {
    const bool has_weights_section =
        std::ranges::contains(sections_, "TFLiteWeights", &Section::data_type);
    return has_weights_section ? written_size(model) : sections_[index].data.size();
  }

  /// The samples, the statistics and the goals are the main model's.
  Quantized side_model(size_t index, std::optional<Recipe> recipe) {
    const Statistics none;
    QuantizeJob job{.options = job_.options, .statistics = none, .progress = job_.progress};
    job.options.search = {};
    job.options.thresholds = {};
    job.options.state = {};
    job.options.fitting_samples = {};
    const bool is_table = is_embedder(index);
    // LiteRT-LM looks embeddings up on the CPU, whatever runs the decoder.
    if (is_table && job.options.target.runtime == Runtime::Gpu)
      job.options.target.runtime = Runtime::LiteRt;
    // A table's rounding costs the least for its bytes.
    if (!recipe && job_.options.search.max_bytes && is_table)
      recipe = built_in_recipe(kFourBitRecipe);
    const SearchOptions& search = job_.options.search;
    if (recipe && is_table && search.best && search.methods.has(Method::Clipping))
      clip_tables(*recipe);
    const Model model = read_section_model(sections_, index);
    return quantize(model, bytes_of_section(index, model), recipe, job);
  }

  Quantized main_model(size_t index, std::optional<Recipe> recipe) {
    const LanguageModel original{read_section_model(sections_, index), read_companions(sections_)};
    QuantizeJob job = job_;
    if (auto& most = job.options.search.max_bytes) *most = room_for(index, original.decoder, *most);
    const uint64_t bytes = bytes_of_section(index, original.decoder);
    if (is_language_job(original, recipe, job)) {
      Quantized part = quantize_decoder(original, read_companions(sections_, models_), bytes,
                                        std::move(recipe), job);
      judges_embedder_ = true;
      return part;
    }
    Quantized part = quantize(original.decoder, bytes, recipe, job);
    result_.as_judged = part.as_judged;
    return part;
  }

  uint64_t room_for(size_t index, const Model& model, uint64_t most_bytes) const {
    std::map<size_t, Model> models = models_;
    models[index] = model;
    const uint64_t rest =
        replace_models(file_, models).size() - written_size(model) + kSectionAlignment;
    if (rest >= most_bytes) {
      fail(ErrorKind::GoalNotMet, "No container is as small as ", most_bytes,
           " bytes: the other sections take ", rest, ".");
    }
    return most_bytes - rest;
  }

  void attempt(size_t index, Quantizer quantizer) {
    const std::string name = name_of_section(index);
    std::optional<Recipe> recipe = recipes_ ? recipes_(sections_[index].model_type) : std::nullopt;
    if (recipes_ && !recipe) {
      reasons_ += concat("\n  ", name, ": The recipe has no entry for it, and no default.");
      return;
    }
    try {
      Quantized part = (this->*quantizer)(index, std::move(recipe));
      if (part.refusal && !result_.refusal) {
        result_.refusal = concat(name, ": ", *part.refusal);
        result_.refusal_kind = part.refusal_kind;
      }
      models_[index] = std::move(part.model);
      result_.report.sections.push_back(
          {index, sections_[index].model_type, std::move(part.report)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unchanged) fail(error.kind(), name, ": ", error.what());
      reasons_ += concat("\n  ", name, ": ", error.what());
      result_.report.warnings.push_back(
          {"section-unchanged", concat(name, " was copied as it is. ", error.what())});
    }
  }

  void sum_up(size_t main) {
    Report& report = result_.report;
    std::vector<PartVerdict> parts;
    for (const Report::Section& section : report.sections) {
      const Report& part = section.report;
      for (const Warning& warning : part.warnings)
        report.warnings.push_back(
            {warning.code, concat(name_of_section(section.index), ": ", warning.message)});
      if (is_older_runtime(report.min_runtime_version, part.min_runtime_version))
        report.min_runtime_version = part.min_runtime_version;
      report.conversions += part.conversions;
      if (section.index != main) {
        // An embedder's own check on synthetic inputs adds nothing to its decoder's on text.
        const bool is_covered = judges_embedder_ && is_embedder(section.index);
        if (!is_covered || part.verdict.fails())
          parts.push_back({name_of_section(section.index), part.verdict});
        continue;
      }
      parts.insert(parts.begin(), {"", part.verdict});
      report.automatic = part.automatic;
      report.search = part.search;
      report.suggests_four_bits = part.suggests_four_bits;
    }
    report.verdict = combine(parts).first;
  }

  const Data& file_;
  std::vector<Section> sections_;
  const SectionRecipes& recipes_;
  QuantizeJob job_;
  QuantizedSections result_;
  std::map<size_t, Model> models_;
  std::string reasons_;
  bool judges_embedder_ = false;
};

}  // namespace

QuantizedSections quantize_sections(const Data& file, const SectionRecipes& recipes,
                                    const QuantizeJob& job) {
  return SectionQuantizer(file, recipes, job).run();
}

}  // namespace bitpress
