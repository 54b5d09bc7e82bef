#pragma once

// The decode signature, cut into stages that take all the tokens of a window at once. Only decode
// has every layer and the logits, but token by token it would read each weight for one product.
//
// A cache is written for the whole window before any token reads it. That changes nothing, since
// the mask hides what comes later. Any other state goes token by token, inside one stage.

#include <expected>
#include <vector>

#include "core/run/language/state_loops.h"

namespace bitpress {

struct Stage {
  enum class Kind : uint8_t {
    TokenOps,    ///< Any ops, which the interpreter runs for each token.
    WindowOps,   ///< Ops on caches and constants alone, which it runs once.
    Lookup,      ///< Rows of a constant table.
    Layers,      ///< The FULLY_CONNECTED ops of one input.
    CacheWrite,  ///< A DYNAMIC_UPDATE_SLICE.
    Attention,   ///< A BATCH_MATMUL with a cache.
  };

  Kind kind = Kind::TokenOps;
  std::vector<OpIndex> ops;
  std::vector<TensorIndex> inputs;     ///< Not constants.
  std::vector<TensorIndex> outputs;    ///< Those that are read after it.
  std::vector<TensorIndex> last_uses;  ///< The inputs that no later stage reads.
  std::vector<CarriedState> states;    ///< The inputs that each token leaves changed for the next.

  bool reads_weights() const { return kind == Kind::Lookup || kind == Kind::Layers; }
};

struct WindowUse {
  /// Of a window and all that it resumes. The caches are cut to that length where they can be.
  size_t most_tokens = SIZE_MAX;
  /// A finished window still has its states and embeddings.
  bool keeps_state = false;
};

/// For windows that are run once, and none longer than these.
WindowUse use_for(std::span<const std::vector<int32_t>> windows);

class WindowGraph {
 public:
  /// The model may be quantized. Refuses a layout that it cannot run as ErrorKind::Unsupported.
  explicit WindowGraph(const LanguageModel& model, WindowUse use = {});

  /// It has one subgraph, and the decoder's buffers under their own indices.
  const Model& model() const { return model_; }
  const Tensor& operator[](TensorIndex tensor) const { return subgraph().tensors[tensor]; }
  const Operator& operator[](OpIndex op) const { return subgraph().operators[op]; }

  /// Each embedder has an input of tokens, with the embeddings as its `updated`.
  const DecoderSignature& ports() const { return ports_; }
  const std::vector<Stage>& stages() const { return stages_; }

  /// The stage of the layer that gives the logits.
  size_t head() const { return head_; }
  /// The stages from this one on change no state. Converting a cache may come after the head.
  size_t end_of_states() const;
  size_t context() const { return context_; }
  size_t vocabulary() const { return element_count((*this)[ports_.logits].shape); }

  /// Whether a window has one value of the tensor for each token, rather than one for all.
  bool is_per_token(TensorIndex tensor) const { return scopes_[tensor] == Scope::Token; }

  bool is_carried(const DecoderInput& input) const {
    return scopes_[input.tensor] == Scope::Carried;
  }

  /// Where a finished window that keeps its state has the next value of this input.
  TensorIndex kept_for(const DecoderInput& input) const {
    return is_carried(input) ? input.tensor : input.updated;
  }

  /// Of one value.
  size_t bytes_of(TensorIndex tensor) const;

  /// The stored constant that an op of a Lookup or Layers stage reads, through any DEQUANTIZE.
  TensorIndex weights_of(OpIndex op) const;

  /// The most bytes that a window holds for each token while it waits at a layer before the head.
  uint64_t waiting_bytes() const;

 private:
  /// An `OldCache` lacks the window's tokens. A `Carried` state changes with each of them.
  enum class Scope : uint8_t { Window, OldCache, Carried, Token };

  const Subgraph& subgraph() const { return model_.subgraphs[kMainSubgraph]; }
  bool has_scope(const Operator& op, Scope scope) const;
  void check_inputs(const Companions& companions) const;
  Stage::Kind classify(OpIndex index);
  void note_cache_write(const Operator& op);
  void cut_into_stages(const std::vector<TensorIndex>& results);
  void connect_stages(const std::vector<TensorIndex>& results);

  DecoderSignature ports_;
  Model model_;
  StateLoops loops_;
  IndexedVector<TensorIndex, OpIndex> writers_;
  IndexedVector<TensorIndex, Scope> scopes_;
  std::vector<Stage> stages_;
  size_t head_ = 0;
  size_t context_ = INT32_MAX;
};

/// Or why the model cannot be run on windows, as a sentence.
std::expected<WindowGraph, std::string> window_graph_of(const LanguageModel& model);

}  // namespace bitpress
