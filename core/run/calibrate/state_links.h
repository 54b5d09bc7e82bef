#pragma once

// A streaming model hands its state out as an output and takes it back as an input.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/run/runtime/sample.h"

namespace bitpress {

/// Each is a tensor's name or its alias in a signature.
struct StateLink {
  std::string output;
  std::string input;
};

struct StateOptions {
  std::vector<StateLink> links;
  /// Whether variables carry over from one sample to the next. Unset, both ways are run.
  std::optional<bool> keep_state;
};

/// From `links` and `keepState` among a call's options.
void from_json(const Json& json, StateOptions& options);

/// Whether anything inside the model outlasts an inference.
bool has_variables(const Model& model);

/// For each way in which the samples are to be run, whether variables are carried.
std::vector<bool> variable_passes(const Model& model, std::optional<bool> keep_state);

/// Whether a sample's result may depend on those before it.
bool is_stream(const Model& model, const StateOptions& options);

/// Carries linked outputs over to the next sample.
class StateFeedback {
 public:
  struct Pair {
    TensorRef output;
    TensorRef input;
  };

  /// Refuses unknown names, and pairs of unlike type or shape, as ErrorKind::BadArgument.
  StateFeedback(const Model& model, std::span<const StateLink> links);

  const std::vector<Pair>& pairs() const { return pairs_; }

  /// `sample` with its linked inputs set. Before the first run they stay as given, or are zeros
  /// where the sample has no bytes for them.
  Sample complete(Sample sample) const;

  /// Call after running `subgraph`.
  void remember(Interpreter& interpreter, SubgraphIndex subgraph);

 private:
  const Model& model_;
  std::vector<Pair> pairs_;
  std::map<TensorRef, Array> states_;  ///< By input.
};

/// The samples with the state that the model had at each, so that they can run in any order.
std::vector<Sample> with_linked_state(const Model& model, std::span<const StateLink> links,
                                      std::span<const Sample> samples);

}  // namespace bitpress
