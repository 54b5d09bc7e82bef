// Saved statistics: parsed, written again and merged.

#include "core/run/statistics/statistics.h"
#include "tests/fuzz/attempt.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace bitpress;
  attempt([&] {
    Statistics statistics = parse_statistics({reinterpret_cast<const char*>(bytes), size});
    Statistics again;
    require_success([&] { again = parse_statistics(statistics_text(statistics)); });
    merge(statistics, again);
    statistics_text(statistics);
  });
  return 0;
}
