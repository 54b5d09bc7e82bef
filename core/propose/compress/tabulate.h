#pragma once

// Turns one constant into tables and indices. There is a table for each position along `axis`, or a
// single one.

#include <optional>

#include "core/format/lut/lut.h"
#include "core/run/statistics/moments.h"

namespace bitpress {

/// The constant, exactly, with the narrowest indices; nothing if `max_index_bits` are too few.
std::optional<Lut> exact_lut(const Model& model, const Tensor& tensor, std::optional<int> axis,
                             int max_index_bits);

/// The constant with each table's values clustered. If `inputs` has rows, it is
/// taken as a matrix that multiplies such inputs: clustering heeds each column's share of the
/// output, and rounding errors are made to cancel there. Precondition: its values are finite.
Lut clustered_lut(const Model& model, const Tensor& tensor, std::optional<int> axis, int index_bits,
                  const Moments& inputs);

/// The signal-to-noise ratio in dB of the Lut's real values against the constant's. Nothing if they
/// are equal, as when clustering only joined -0 and 0.
std::optional<double> lut_snr_db(const Model& model, TensorRef ref, const Lut& lut);

}  // namespace bitpress
