// The forms that a search may give each part of a model, and the recipe that says so.
#pragma once

#include <map>

#include "core/propose/search/fast_path.h"
#include "core/propose/search/search.h"
#include "core/rules/recipe/resolve.h"

namespace bitpress {

/// How a layer's weights are stored. `Given` is the recipe's own choice.
enum class Storage : uint8_t {
  Given,
  Int4,
  Int4Blocks128,
  Int4Blocks64,
  Int4Blocks32,
  Int8,
  Float16,
  Float32,
};

/// How a layer with integer weights computes. `Wide` is int16 where the target needs integers, and
/// float elsewhere, since no delegate takes int16.
enum class Arithmetic : uint8_t { Given, Dynamic, Wide };

struct Form {
  Storage storage = Storage::Int8;
  Arithmetic arithmetic = Arithmetic::Given;

  bool operator==(const Form&) const = default;
};

inline constexpr Form kExact{Storage::Float32};

/// A form for each unit.
using Assignment = std::vector<Form>;

/// Splits the ops that a recipe quantizes into units, which are runs of ops that change their form
/// together. Each starts at an op with weights. The readers of one weight share a unit, since the
/// weight would be stored twice otherwise.
class PrecisionSpace {
 public:
  /// The model and the recipe must outlive it. Unless it `keeps_slow_ops`, those that int8 would
  /// take off the fast path are wide in every form.
  PrecisionSpace(const Model& model, const Recipe& recipe, const Target& target, size_t most_units,
                 bool keeps_slow_ops);

  const Model& model() const { return model_; }
  size_t unit_count() const { return units_.size(); }
  const std::vector<OpRef>& ops_of(size_t unit) const { return units_[unit]; }
  bool has_static_ops() const;

  Assignment uniform(Form form) const { return {unit_count(), form}; }
  OpSetting setting_at(OpRef op, Form form) const;

  /// Whether the two forms give every op of the unit the same setting.
  bool are_alike(size_t unit, Form a, Form b) const;
  bool is_all_float(const Assignment& assignment) const;

  /// The base recipe, followed by rules for the ops and ports that differ from it.
  Recipe recipe_of(const Assignment& assignment) const;

  /// Where an op of a model belongs, which tuning may have made from this one by adding ops.
  struct Place {
    size_t unit = 0;
    OpRef origin;  ///< The op that it is, or that it helps to replace.
    bool is_added = false;
  };
  std::map<OpRef, Place> places_in(const Model& edited) const;
  ResolvedRecipe settings_in(const Candidate& edited, const Assignment& assignment) const;

 private:
  void find_units(size_t most_units);
  OpSetting with_arithmetic(OpRef op, OpSetting setting, Arithmetic arithmetic) const;
  OpSetting port_setting(const ResolvedRecipe& settings, SubgraphIndex subgraph, bool input) const;
  ResolvedRecipe settings_of(const Assignment& assignment) const;

  const Model& model_;
  const Recipe& recipe_;
  ResolvedRecipe base_;
  Target target_;
  std::set<OpRef> slow_in_int8_;  ///< These are wide in every form.
  std::vector<std::vector<OpRef>> units_;
  std::map<OpRef, size_t> units_by_op_;
};

/// How many ops with weights have each of "int2", "int4", "int8", "16x4", "16x8", "float16" and
/// "float32".
std::map<std::string, int> count_precisions(const Model& model, const ResolvedRecipe& settings);

}  // namespace bitpress
