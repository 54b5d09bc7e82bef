#pragma once

// A decoder is a language model with prefill and decode signatures that pass their state along. Its
// ports are known by the names that LiteRT-LM goes by.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/format/container/litertlm.h"
#include "core/run/runtime/sample.h"

namespace bitpress {

/// What a container holds beside its decoder, and the decoder cannot be run without.
struct Companions {
  /// These two turn token ids into what the decoder reads, where that has no tables of its own.
  std::optional<Model> embedder;
  std::optional<Model> per_layer_embedder;
  std::optional<size_t> sliding_window;  ///< How many tokens a local mask lets through.
};

/// `replaced` has the models that take the place of some sections' own.
Companions read_companions(const std::vector<Section>& sections,
                           const std::map<size_t, Model>& replaced = {});

struct LanguageModel {
  Model decoder;
  Companions companions;
};

/// The subgraph of a sample that is a window of text: one int32 array of token ids.
inline constexpr SubgraphIndex kWindow{-1};

inline bool are_windows(std::span<const Sample> samples) {
  return !samples.empty() && samples.front().subgraph == kWindow;
}

enum class PortRole : uint8_t {
  Tokens,
  Embeddings,
  PerLayerEmbeddings,
  Positions,
  Parameters,  ///< Where the run's tokens go in the caches, for the GPU's composite ops.
  Mask,
  LocalMask,  ///< That of the layers with a sliding window.
  State,      ///< Anything that comes out again under its name, such as a KV cache.
};

inline bool is_mask(PortRole role) { return role == PortRole::Mask || role == PortRole::LocalMask; }

inline bool is_embedded(PortRole role) {
  return role == PortRole::Embeddings || role == PortRole::PerLayerEmbeddings;
}

struct DecoderInput {
  PortRole role = PortRole::Tokens;
  TensorIndex tensor{};
  TensorIndex updated = kNoTensor;  ///< For a state: the output of the same name.
  std::string name;
};

struct DecoderSignature {
  SubgraphIndex subgraph{};
  size_t tokens = 1;                 ///< That one run takes.
  std::vector<DecoderInput> inputs;  ///< In the subgraph's order.
  TensorIndex logits = kNoTensor;
};

bool is_decoder(const Model& model);

/// These two refuse a port that they do not know, by its name, as ErrorKind::Unsupported.
DecoderSignature decode_signature(const Model& model);
std::vector<DecoderSignature> prefill_signatures(const Model& model);

[[noreturn]] void refuse_layout(std::string_view reason);

}  // namespace bitpress
