#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/base/tasks.h"
#include "core/run/runtime/interpreter.h"
#include "core/validate/pairing.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {

struct OutputValues {
  Shape shape;
  std::vector<float> real;
};

/// One for each of the reference's `watched_outputs`. Nothing where the run did not reach it.
using Outputs = std::vector<std::optional<OutputValues>>;

struct RunOptions {
  std::vector<StateLink> links;
  bool carries_variables = false;
  KernelPath path = KernelPath::Fast;
  bool skip_unsupported = false;
};

/// Runs a model on the samples of a reference, which may be the same model, and gives its outputs
/// in the reference's order. It takes back its own state, so errors build up as they would in use.
class Runner {
 public:
  /// The reference must outlive it. Refuses models that do not correspond, as `pair_entries` does.
  Runner(const Model& reference, const Model& model, const RunOptions& options,
         std::shared_ptr<SharedConstants> constants = nullptr);

  Outputs run(const Sample& sample);

  /// It is shown values and ops, but nothing from inside an op.
  void set_observer(Observer* observer);

 private:
  /// Notes which subgraphs a run reaches.
  struct Visits : Observer {
    std::set<SubgraphIndex> subgraphs;
    Observer* next = nullptr;

    void on_value(TensorRef ref, const Value& value) override;
    void on_op(OpContext& context) override;
  };

  Sample in_own_terms(const Sample& sample, const EntryPair& entry) const;

  const Model& reference_;
  Model model_;  ///< With its watched inner tensors as outputs, so that they outlast a run.
  Visits visits_;
  Interpreter interpreter_;
  bool carries_variables_;
  std::vector<EntryPair> entries_;
  StateFeedback feedback_;
  std::vector<TensorPair> watched_;
  std::map<TensorRef, Array> states_;  ///< By the reference's input.
};

/// Runners for the tasks of a step, with one copy of the constants between them. The models and the
/// options must outlive it.
Spares<Runner> spare_runners(const Model& reference, const Model& model, const RunOptions& options);

}  // namespace bitpress
