#pragma once

// The precisions that a search may give each part of a model, and the recipe that says so.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "core/propose/search/fast_path.h"
#include "core/rules/recipe/resolve.h"

namespace bitpress {

/// In the order of what they cost. A wide level has int16 activations where the target needs
/// integers, and float ones elsewhere, since no delegate takes int16.
enum class Level : uint8_t { Int4, Int4Wide, Int8, Int8Wide, Float16, Float32 };
inline constexpr size_t kLevelCount = static_cast<size_t>(Level::Float32) + 1;

/// A level for each unit.
using Assignment = std::vector<Level>;

/// Splits the ops that a recipe quantizes into units: runs of ops that change precision together,
/// each starting at an op with weights.
class PrecisionSpace {
 public:
  /// The model and the recipe must outlive it. Unless it `keeps_slow_ops`, those that int8 would
  /// take off the fast path are wide at every level.
  PrecisionSpace(const Model& model, const Recipe& recipe, const Target& target, size_t most_units,
                 bool keeps_slow_ops);

  size_t unit_count() const { return units_.size(); }
  const std::vector<OpRef>& ops_of(size_t unit) const { return units_[unit]; }
  const FastPath& fast_path() const { return fast_path_; }
  bool is_static(size_t unit, Level level) const;
  Assignment uniform(Level level) const { return {unit_count(), level}; }

  /// Whether the two levels give every op of the unit the same setting.
  bool are_alike(size_t unit, Level a, Level b) const;

  bool is_all_float(const Assignment& assignment) const;

  ResolvedRecipe settings_of(const Assignment& assignment) const;

  /// The base recipe, followed by rules for the ops and ports that differ from it.
  Recipe recipe_of(const Assignment& assignment) const;

 private:
  OpSetting setting_at(OpRef op, Level level) const;
  OpSetting port_setting(const ResolvedRecipe& settings, SubgraphIndex subgraph, bool input) const;

  const Model& model_;
  const Recipe& recipe_;
  ResolvedRecipe base_;
  Runtime runtime_;
  bool integer_only_;
  bool widens_to_int16_;
  FastPath fast_path_;
  std::set<OpRef> slow_in_int8_;  ///< These are wide at every level.
  std::vector<std::vector<OpRef>> units_;
};

/// How many ops with weights have each of "int2", "int4", "int8", "16x4", "16x8", "float16" and
/// "float32".
std::map<std::string, int> count_precisions(const Model& model, const ResolvedRecipe& settings);

}  // namespace bitpress
