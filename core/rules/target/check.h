#pragma once

#include <optional>
#include <vector>

#include "core/format/model/model.h"
#include "core/rules/target/profile.h"

namespace bitpress {

/// Something in a model that the target cannot run: an op, a tensor, or the file as a whole.
struct TargetProblem {
  Obstacle obstacle;
  std::optional<OpRef> op;
  std::optional<TensorRef> tensor;
  std::string subject;  ///< The op or tensor in words, for messages.
};

/// Empty when the target runs the model. Clear `has_offset_buffers` to ask about a copy that our
/// writer has yet to store.
std::vector<TargetProblem> check_target(const Model& model, const Target& target);

}  // namespace bitpress
