#pragma once

#include <cstdio>
#include <cstdlib>

#include "core/base/error.h"

namespace bitpress {

/// A refusal is a right answer to bad input. Any other exception ends the fuzzer, as a crash does.
template <class Job>
void attempt(Job job) {
  try {
    job();
  } catch (const Error&) {
    return;
  }
}

/// For what must hold of any input that was accepted.
inline void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "Does not hold: %s\n", what);
  std::abort();
}

/// Runs a job on our own output, which must never be refused.
template <class Job>
void require_success(Job job) {
  try {
    job();
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::Limit || error.kind() == ErrorKind::OutOfMemory,
            error.what());
  }
}

}  // namespace bitpress
