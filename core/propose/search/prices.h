// What each unit of a model costs in each of its forms: bytes, time on the target, and error.
#pragma once

#include "core/propose/search/evaluator.h"

namespace bitpress {

struct FormPrice {
  Form form;
  double bytes = 0;
  double time = 0;
  double error = 0;
  uint8_t activation_bits = 0;  ///< 0 unless its ops are static.
  bool is_slow = false;         ///< It takes an op off the target's fast path.
};

struct UnitPrices {
  /// The forms that differ and that the target allows. The first is the recipe's own when that is
  /// widened, and int8 otherwise.
  std::vector<FormPrice> forms;
  double conversion_time = 0;  ///< Of its input, between integers and floats.
};

using Prices = std::vector<UnitPrices>;

/// The platform on which the request's times are counted.
Platform timed_platform(const MixRequest& request);

/// Fills in all but the errors, and runs nothing. With `needs_int4`, the size limit is below int8.
Prices price_forms(const PrecisionSpace& space, const Candidate& start, const MixRequest& request,
                   bool needs_int4);

/// Drops the forms that leave the fast path, from every unit that has any other.
void keep_fast_forms(Prices& prices);

/// Probes each unit once for each way in which it may compute. The error of its other forms follows
/// from how much more or less they round the weights.
void measure_errors(const PrecisionSpace& space, Evaluator& evaluator, const SearchOptions& options,
                    const ProgressRange& progress, Prices& prices);

}  // namespace bitpress
