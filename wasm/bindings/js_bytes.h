#pragma once

#include <emscripten/val.h>

#include <memory>

#include "core/base/data.h"

namespace bitpress::bindings {

/// A JavaScript value belongs to the main thread. This handle can be copied and dropped on any
/// thread, but its value must be used inside `on_main_thread`.
std::shared_ptr<const emscripten::val> shared_handle(emscripten::val value);

/// Wraps a `Reader` of wasm/src/worker/reader.ts. Offsets cross as doubles, exact to 2^53.
Data data_from_reader(const emscripten::val& reader);

/// A Uint8Array with its own buffer, which outlives growth of the heap and can be transferred.
emscripten::val copy_to_js(ByteView bytes);

}  // namespace bitpress::bindings
