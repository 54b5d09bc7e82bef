// The candidates of `auto` for a model that is judged on samples. docs/recipes.md lists them.
#pragma once

#include "core/propose/auto/choose.h"

namespace bitpress {

struct StepRequest {
  const AutoRequest& job;
  const Check& check;
  SearchOptions options;  ///< The caller's.
  bool integer_inputs = false;
  bool integer_outputs = false;
  size_t search_sample_count = 0;
};

/// The job and the check must outlive the steps.
std::vector<Step> steps_for(const StepRequest& request);

}  // namespace bitpress
