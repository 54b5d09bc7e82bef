#pragma once

// Where a result earns a warning or a refusal.

namespace bitpress {

inline constexpr double kPoorSnrDb = 15;

/// An output of all zeros scores 0 dB.
inline constexpr double kUselessSnrDb = 1;

/// Rounding normally distributed weights to int4 keeps about 17 dB, and to int2 under 5.
inline constexpr double kPoorWeightSnrDb = 10;

}  // namespace bitpress
