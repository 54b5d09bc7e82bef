// The evaluator that runs a model on samples, and compares its outputs with the original's.
#pragma once

#include <memory>

#include "core/propose/search/evaluator.h"

namespace bitpress {

/// `tuner` is null under `--effort fast`. It and the request must outlive the evaluator.
std::unique_ptr<Evaluator> tensor_evaluator(const SearchRequest& request,
                                            std::span<const Sample> samples, const Tuner* tuner,
                                            const ProgressRange& progress);

}  // namespace bitpress
