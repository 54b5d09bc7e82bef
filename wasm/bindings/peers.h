#pragma once

// Calls that several workers make together; wasm/src/worker/peers.ts is the other side.

#include "wasm/bindings/call.h"

namespace bitpress::bindings {

/// Runs `function` on the request in `Module.sharedCall`, with its steps shared among the workers,
/// and leaves the answer there. Embind is not on the stack, so a browser can suspend the call while
/// it waits for another worker.
void run_shared_call(void (*function)(Call&));

}  // namespace bitpress::bindings
