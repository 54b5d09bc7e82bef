#include "core/base/tasks.h"

#include <algorithm>
#include <string>

namespace bitpress {
namespace {

thread_local Peers* current_peers = nullptr;

/// Opens each message. Workers that took different steps find out here.
struct TaskHeader {
  size_t count = 0;
  size_t number = 0;  ///< Equal to `count` in the message that ends a worker's round.
  bool has_failed = false;
};

std::vector<uint8_t> perform(TaskHeader header, const std::function<void(size_t, Packer&)>& task) {
  Packer packer;
  transfer(packer, header);
  try {
    task(header.number, packer);
  } catch (const Error& error) {
    std::tuple failure(TaskHeader{header.count, header.number, true}, error.kind(),
                       std::string(error.what()));
    packer.bytes.clear();
    transfer(packer, failure);
  }
  return std::move(packer.bytes);
}

Unpacker open_result(ByteView message) {
  Unpacker unpacker{message};
  TaskHeader header;
  transfer(unpacker, header);
  if (!header.has_failed) return unpacker;
  std::tuple<ErrorKind, std::string> failure;
  transfer(unpacker, failure);
  fail(std::get<0>(failure), std::get<1>(failure));
}

/// Files one worker's results of the round that starts with task `first`.
void receive_round(Peers& peers, size_t rank, size_t count, size_t first,
                   std::vector<Memory>& results) {
  while (true) {
    Memory message = peers.receive(rank);
    if (message.size() == 0) fail(ErrorKind::Internal, "A worker left the job early");
    Unpacker unpacker{message.as<uint8_t>()};
    TaskHeader header;
    transfer(unpacker, header);
    if (header.count == count && header.number == count) return;
    if (header.count != count || header.number - first >= results.size())
      fail(ErrorKind::Internal, "The workers are out of step");
    results[header.number - first] = std::move(message);
  }
}

}  // namespace

PeerScope::PeerScope(Peers* peers) : outer_(std::exchange(current_peers, peers)) {}

PeerScope::~PeerScope() { current_peers = outer_; }

size_t worker_count() { return current_peers != nullptr ? current_peers->count() : 1; }

bool is_own_task(size_t number) {
  return current_peers == nullptr || number % current_peers->count() == current_peers->rank();
}

bool on_any_worker(bool holds) {
  bool any = false;
  run_tasks(
      worker_count(), [&](size_t) { return holds; }, [&](size_t, bool theirs) { any |= theirs; });
  return any;
}

void share_tasks(size_t count, Sharing sharing, const std::function<void(size_t, Packer&)>& task,
                 const std::function<void(size_t, Unpacker&)>& merge) {
  Peers& peers = *current_peers;
  const PeerScope alone(nullptr);
  const size_t workers = peers.count();
  const size_t round = workers * sharing.tasks_a_round;
  for (size_t first = 0; first < count; first += round) {
    const size_t size = std::min(count - first, round);
    std::vector<std::vector<uint8_t>> own(size);
    for (size_t at = 0; at < size; ++at) {
      if (sharing.is_balanced ? !peers.claim(at) : at % workers != peers.rank()) continue;
      own[at] = perform({count, first + at}, task);
      peers.send(own[at]);
    }
    peers.send(perform({count, count}, [](size_t, Packer&) {}));
    // All of a round is taken in first, so that a failure leaves no message for a later step.
    std::vector<Memory> received(size);
    for (size_t rank = 0; rank < workers; ++rank) {
      if (rank != peers.rank()) receive_round(peers, rank, count, first, received);
    }
    for (size_t at = 0; at < size; ++at) {
      const std::vector<uint8_t> ours = std::move(own[at]);
      const Memory theirs = std::move(received[at]);
      Unpacker result = open_result(ours.empty() ? theirs.as<uint8_t>() : ByteView(ours));
      merge(first + at, result);
    }
  }
}

}  // namespace bitpress
