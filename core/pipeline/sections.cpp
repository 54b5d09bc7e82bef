#include "core/pipeline/sections.h"

#include "core/format/model/reader.h"
#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

std::string section_name(const Section& section, size_t index) {
  return concat("Section ", index,
                section.model_type.empty() ? "" : concat(" (", section.model_type, ")"));
}

void add_section(Report& report, const Section& section, size_t index, Report part) {
  for (const Warning& warning : part.warnings) {
    report.warnings.push_back(
        {warning.code, concat(section_name(section, index), ": ", warning.message)});
  }
  if (is_older_runtime(report.min_runtime_version, part.min_runtime_version)) {
    report.min_runtime_version = part.min_runtime_version;
  }
  report.conversions += part.conversions;
  if (report.sections.empty() || part.verdict.margin_db < report.verdict.margin_db) {
    report.verdict = part.verdict;
    report.verdict.summary = concat(section_name(section, index), ": ", part.verdict.summary);
  }
  report.sections.push_back({index, section.model_type, std::move(part)});
}

}  // namespace

QuantizedSections quantize_sections(const Data& file, const SectionRecipes& recipes,
                                    const QuantizeJob& job) {
  Report report{.original_bytes = file.size()};
  QuantizeJob own = job;
  own.is_section = true;
  std::string reasons;
  const auto quantize_section = [&](const Section& section, size_t index) -> std::optional<Model> {
    const std::string name = section_name(section, index);
    const std::optional<Recipe> recipe = recipes ? recipes(section.model_type) : std::nullopt;
    if (recipes && !recipe) {
      reasons += concat("\n  ", name, ": The recipe has no entry for it, and no default.");
      return std::nullopt;
    }
    try {
      Quantized part = quantize(read_model(section.data), section.data.size(), recipe, own);
      if (part.refusal) fail(ErrorKind::Degraded, *part.refusal);
      add_section(report, section, index, std::move(part.report));
      return std::move(part.model);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unchanged) fail(error.kind(), name, ": ", error.what());
      reasons += concat("\n  ", name, ": ", error.what());
      report.warnings.push_back(
          {"section-unchanged", concat(name, " was copied as it is. ", error.what())});
      return std::nullopt;
    }
  };
  Data result = map_model_sections(file, quantize_section);
  if (report.sections.empty()) {
    fail(ErrorKind::Unchanged,
         reasons.empty() ? "The container holds no .tflite model."
                         : "No model in the container would change:",
         reasons);
  }
  report.bytes = result.size();
  return {std::move(result), std::move(report)};
}

}  // namespace bitpress
