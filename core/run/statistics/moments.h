#pragma once

// The first and second moments of what a layer reads. Every method that fits weights goes by these.

#include <cstdint>
#include <span>
#include <vector>

namespace bitpress {

/// The widest input whose Gram matrix fits a 32-bit engine beside its factor: 1 GiB each.
inline constexpr size_t kMostGramColumns = 16384;

/// Sums over the rows of inputs X, and of the errors E of the layer's outputs on them.
struct Moments {
  struct Wanted {
    size_t columns = 0;
    size_t outputs = 0;  ///< The columns of E; 0 without errors.
    bool gram = false;
    bool cross = false;
    bool centred = false;  ///< Takes the second moments about the means.
  };

  /// Of row-major `inputs` and `errors`, which it may change.
  static Moments of(const Wanted& wanted, std::span<float> inputs, std::span<float> errors);

  /// Of no rows yet.
  static Moments zero(const Wanted& wanted);

  size_t columns() const { return squares.size(); }

  /// Adds whole rows. Precondition: it is not centred, and has no errors.
  void add(std::span<const float> inputs);

  /// Either may be default-constructed. The last bits depend on the order of merging.
  void merge(Moments more);

  bool is_finite() const;

  int64_t rows = 0;
  std::vector<double> squares;        ///< The diagonal of X'X.
  std::vector<float> gram;            ///< X'X, if wanted.
  std::vector<float> cross;           ///< X'E as [columns, outputs], if wanted.
  std::vector<double> error_squares;  ///< The diagonal of E'E.
  std::vector<double> means;          ///< Of X, if centred.
  std::vector<double> error_means;
};

}  // namespace bitpress
