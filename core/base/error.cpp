#include "core/base/error.h"

namespace bitpress {

std::string_view name_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Malformed: return "malformed";
    case ErrorKind::Unsupported: return "unsupported";
    case ErrorKind::BadRecipe: return "bad-recipe";
    case ErrorKind::BadData: return "bad-data";
    case ErrorKind::BadArgument: return "bad-argument";
    case ErrorKind::Limit: return "limit";
    case ErrorKind::OutOfMemory: return "out-of-memory";
    case ErrorKind::Unchanged: return "unchanged";
    case ErrorKind::Degraded: return "degraded";
    case ErrorKind::GoalNotMet: return "goal-not-met";
    case ErrorKind::Internal: break;
  }
  return "internal";
}

}  // namespace bitpress
