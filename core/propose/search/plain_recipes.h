#pragma once

#include "core/propose/search/search.h"

namespace bitpress {

/// The built-in recipes that suit the request's target and samples, with the ports of the request's
/// own recipe. A search for a goal tries them too, so that it never does worse than one of them.
std::vector<Recipe> plain_recipes(const SearchRequest& request);

}  // namespace bitpress
