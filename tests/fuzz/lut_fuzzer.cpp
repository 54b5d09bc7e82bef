// A model with look-up tables, through all that reads them for a microcontroller.

#include "core/format/lut/stored.h"
#include "core/format/model/reader.h"
#include "core/graph/firmware/arena.h"
#include "core/rules/target/check.h"
#include "tests/fuzz/attempt.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace bitpress;
  attempt([&] {
    Model model = read_model(Data::copy_of({bytes, size}));
    attempt([&] { check_target(model, {.runtime = Runtime::Micro}); });
    attempt([&] { estimate_arena(model); });
    for (const CompressedTensor& compressed : find_compressed(model)) indices_of(model, compressed);
    decompress(model);
  });
  return 0;
}
