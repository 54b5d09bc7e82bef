#pragma once

// A streaming model hands its state out as an output and takes it back as an input.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/runtime/sample.h"

namespace bitpress {

/// Each is a tensor's name or its alias in a signature.
struct StateLink {
  std::string output;
  std::string input;
};

/// The `links` of an options object; none when it has no such field.
std::vector<StateLink> links_in(const Json& options);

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
