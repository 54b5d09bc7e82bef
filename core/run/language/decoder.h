#pragma once

// A decoder is a language model with prefill and decode signatures that pass KV caches along. Its
// ports are known by the names that LiteRT-LM goes by.

#include <optional>
#include <span>
#include <vector>

#include "core/run/runtime/sample.h"

namespace bitpress {

struct LanguageModel {
  Model decoder;
  /// Turns token ids into what the decoder reads, where that has no table of its own.
  std::optional<Model> embedder;
};

/// The subgraph of a sample that is a window of text: one int32 array of token ids.
inline constexpr SubgraphIndex kWindow{-1};

inline bool are_windows(std::span<const Sample> samples) {
  return !samples.empty() && samples.front().subgraph == kWindow;
}

enum class PortRole : uint8_t { Tokens, Embeddings, Positions, Mask, Cache };

struct DecoderInput {
  PortRole role = PortRole::Tokens;
  TensorIndex tensor{};
  TensorIndex updated = kNoTensor;  ///< For a cache: the output of the same name.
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

/// What an input of tokens, positions or masks holds for `ids`, which start at position `first`:
/// one row a token. A mask is bool or float32.
Memory input_rows(const Tensor& tensor, PortRole role, std::span<const int32_t> ids, size_t first);

}  // namespace bitpress
