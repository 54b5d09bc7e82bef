#pragma once

// The recipes that `auto` tries, each fitted to the model's graph and kept on the fast path.

#include "core/propose/search/fast_path.h"

namespace bitpress {

/// Whether convolutions do most of the work of some signature. Only they need integer activations
/// to compute in integers: a FULLY_CONNECTED op does so dynamically, with a scale for each row of
/// its input.
bool is_convolutional(const Model& model);

class Proposals {
 public:
  /// The normalized model must outlive it. No real sample judges the `unsampled` subgraphs. A
  /// search for a size decides on the small layers itself, so they are not spared for it.
  Proposals(const Model& model, const Target& target, std::vector<SubgraphIndex> unsampled,
            bool spares_small_layers);

  /// int8 from the first layer to the last but one. What feeds a logarithm stays wide, and with
  /// `wide_outputs` so do the last layer and all behind it, where values of unlike size meet.
  /// `opens_gates` leaves HARD_SWISH in int8, for tuning to rewrite. A signature that is not
  /// convolutional gets dynamic layers instead, unless `is_for_all`.
  Recipe static_int8(const Statistics& statistics, bool is_for_all, bool wide_outputs,
                     bool opens_gates) const;

  /// int8 from port to port, but for the subgraphs that are named.
  Recipe all_integer(std::span<const SubgraphIndex> kept_in_float) const;

  /// Whether enough of the work is in ops that gain speed from dynamic quantization.
  bool gains_from_dynamic() const;

  /// Dynamic int8 products and 1x1 convolutions. Other convolutions get int8 weights and float
  /// arithmetic, since their dynamic form has one scale for a whole image.
  Recipe dynamic() const;
  Recipe weight_only() const;
  Recipe float16() const;

 private:
  ResolvedRecipe weight_settings(const ResolvedRecipe& base, bool dynamic_products) const;
  void spare_raw_units(ResolvedRecipe& settings) const;
  void spare_small_layers(ResolvedRecipe& settings) const;
  Recipe finish(const Recipe& recipe, const ResolvedRecipe& base, ResolvedRecipe settings,
                const Statistics* statistics, bool opens_gates = false) const;

  const Model& model_;
  Target target_;
  bool is_for_gpu_;
  bool spares_small_layers_;
  std::vector<SubgraphIndex> unsampled_;
  FastPath fast_path_;
  std::vector<OpRef> layers_;  ///< The ops with constant weights.
};

}  // namespace bitpress
