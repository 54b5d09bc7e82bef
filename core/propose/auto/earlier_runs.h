#pragma once

// The engine cannot wait for the caller's metric, so such a job is run again once a candidate has
// its score. What the earlier runs found is kept here, so that nothing is searched or measured
// twice.

#include <map>
#include <string>

#include "core/propose/search/search.h"
#include "core/validate/check.h"

namespace bitpress {

/// By candidate name.
struct EarlierRuns {
  std::map<std::string, SearchResult> searches;
  std::map<std::string, Measurement> measurements;
};

/// Calls `find` unless an earlier run has. Nothing is kept if `earlier` is null.
template <class Finding, class Find>
Finding remembered(EarlierRuns* earlier, std::map<std::string, Finding> EarlierRuns::* findings,
                   const std::string& name, const Find& find) {
  if (earlier == nullptr) return find();
  std::map<std::string, Finding>& known = earlier->*findings;
  if (!known.contains(name)) known.emplace(name, find());
  return known.at(name);
}

}  // namespace bitpress
