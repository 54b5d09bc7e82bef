#pragma once

// The .litertlm container: a header, then sections, some of which are whole .tflite files.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

inline constexpr uint64_t kSectionAlignment = uint64_t{16} * 1024;
inline constexpr std::string_view kMainModelType = "tf_lite_prefill_decode";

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

/// The model that samples are for: the one that prefills and decodes, or else the first.
size_t main_section(const std::vector<Section>& sections);

/// The models that turn token ids into the main model's `embeddings` and `per_layer_embeddings`.
std::optional<size_t> embedder_section(const std::vector<Section>& sections);
std::optional<size_t> per_layer_embedder_section(const std::vector<Section>& sections);

/// A section's model, with the constants that it keeps in a weights section as its own.
Model read_section_model(const std::vector<Section>& sections, size_t index);

/// The container with these sections' models replaced, as lazily as `serialize` gives a model. They
/// hold all their constants, so their weights sections go. The container's id changes, since
/// runtimes cache packed weights under it. All else is copied untouched.
Data replace_models(const Data& file, const std::map<size_t, Model>& models);

}  // namespace bitpress
