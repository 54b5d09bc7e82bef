// Where the fit learns what each layer reads. The sources differ only in how they run the model.
#pragma once

#include <functional>
#include <memory>

#include "core/fit/readers.h"
#include "core/fit/sweep.h"
#include "core/run/language/decoder.h"

namespace bitpress {

struct MeasuredWeight {
  const WeightReaders* weight = nullptr;
  std::vector<GroupMoments> groups;

  /// They were measured elsewhere, so nothing tells how many rows they rest on.
  bool is_saved = false;
};

class MomentSource {
 public:
  virtual ~MomentSource() = default;

  /// The next weight that it can measure, or nothing at the end. It takes the weights before as
  /// they have been fitted by now.
  virtual std::optional<MeasuredWeight> next() = 0;
};

/// What a source works with. All of it must outlive the source.
struct MomentRequest {
  const Model& model;
  const Plan& plan;
  const Fitted& fitted;
  std::vector<const WeightReaders*> weights;
  bool follows_float = false;

  /// The moments to take of a weight's inputs, if they have this many rows.
  std::function<Moments::Wanted(const WeightReaders& weight, uint64_t rows)> wanted;
};

/// The Hessians that calibration saved.
std::unique_ptr<MomentSource> saved_moments(MomentRequest request, const Statistics& saved);

/// Takes the samples through the model op by op, so each layer sees the quantized ones before it.
std::unique_ptr<MomentSource> swept_moments(MomentRequest request, std::span<const Sample> samples);

/// Runs the float model whole, which also reaches the layers inside loops and branches.
std::unique_ptr<MomentSource> whole_run_moments(MomentRequest request,
                                                std::span<const Sample> samples);

/// Takes windows of text through a decoder, stage by stage.
std::unique_ptr<MomentSource> window_moments(MomentRequest request, const Companions& companions,
                                             std::span<const std::vector<int32_t>> windows);

}  // namespace bitpress
