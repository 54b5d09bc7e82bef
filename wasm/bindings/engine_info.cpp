#include <emscripten/heap.h>
#include <malloc.h>

#include "core/base/text.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void memory_use(Call& call) {
  call.reply_json_text(concat(R"({"heapBytes":)", emscripten_get_heap_size(), R"(,"usedBytes":)",
                              mallinfo().uordblks, "}"));
}

}  // namespace

EMSCRIPTEN_BINDINGS(engine_info) { export_call<memory_use>("memoryUse"); }

}  // namespace bitpress::bindings
