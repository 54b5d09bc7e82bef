#include "wasm/bindings/peers.h"

#include <emscripten/em_js.h>

#include <utility>

#include "core/base/tasks.h"

// clang-format off
EM_JS(void, wait_for_peer, (size_t rank), { return Module["sharedCall"]["waitForPeer"](rank); });
// clang-format on

namespace bitpress::bindings {
namespace {

class JsPeers final : public Peers {
 public:
  explicit JsPeers(emscripten::val call)
      : call_(std::move(call)),
        count_(call_["count"].as<size_t>()),
        rank_(call_["rank"].as<size_t>()) {}

  size_t count() const override { return count_; }
  size_t rank() const override { return rank_; }

  bool claim(size_t number) override { return call_.call<bool>("claim", number); }

  void send(ByteView message) override {
    call_.call<void>(
        "send", emscripten::val(emscripten::typed_memory_view(message.size(), message.data())));
  }

  Memory receive(size_t rank) override {
    wait_for_peer(rank);
    const auto bytes = call_.call<emscripten::val>("take", rank);
    Memory message(bytes["length"].as<size_t>());
    emscripten::val(emscripten::typed_memory_view(message.size(), message.data()))
        .call<void>("set", bytes);
    return message;
  }

 private:
  emscripten::val call_;
  size_t count_;
  size_t rank_;
};

}  // namespace

void run_shared_call(void (*function)(Call&)) {
  emscripten::val call = emscripten::val::module_property("sharedCall");
  JsPeers peers(call);
  const PeerScope scope(&peers);
  call.set("answer", run_guarded(function, call["request"]));
}

}  // namespace bitpress::bindings
