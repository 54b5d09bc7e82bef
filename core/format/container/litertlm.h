#pragma once

// The .litertlm container: a header, then sections, some of which are whole .tflite files.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

struct Section {
  std::string data_type;   ///< As the format names it: "TFLiteModel", "SP_Tokenizer".
  std::string model_type;  ///< Its `model_type` item, which picks the recipe; may be empty.
  uint64_t offset = 0;
  Data data;

  bool is_model() const { return data_type == "TFLiteModel"; }
};

bool is_container(const Data& file);

/// The sections in the order the header lists them. None is loaded.
std::vector<Section> read_sections(const Data& file);

/// `index` if that section is a model; without one, the first that is.
size_t choose_model_section(const std::vector<Section>& sections, std::optional<int32_t> index);

/// A model section's replacement, or nothing to keep it. `index` counts all sections.
using SectionMapper = std::function<std::optional<Model>(const Section& section, size_t index)>;

/// Calls `map` for every model section, and gives the new container as lazily as `serialize` gives
/// a model. The header's other contents and all other sections are copied untouched.
Data map_model_sections(const Data& file, const SectionMapper& map);

}  // namespace bitpress
