#pragma once

// Puts ops in the forms that the other methods know. Old tensors keep their indices. Each tells
// whether it changed anything.

#include "core/rules/recipe/resolve.h"

namespace bitpress {

/// A BATCH_MATMUL with a constant matrix becomes a FULLY_CONNECTED op in its place. That has a
/// scale for each output and a bias, takes gains, and can be fitted.
bool lower_products(Model& model, const ResolvedRecipe& settings);

/// Replaces each int8 composite that holds a norm by the ops of its decomposition.
bool inline_norms(Model& model, const ResolvedRecipe& settings);

}  // namespace bitpress
