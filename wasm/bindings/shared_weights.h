#pragma once

// Workers share the choosing of weights' scales. Each first runs the whole pipeline with the
// options `share` and `shares`, and chooses only its own weights. They then exchange their choices,
// and a second run finds every one ready. wasm/src/jobs/share-weights.ts conducts this.

#include "core/quantize/plan/plan.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {

/// For one run of the pipeline. Plain `choose_weight` unless the options ask for sharing.
WeightChooser weight_chooser(Call& call);

}  // namespace bitpress::bindings
