#include "observe/check/kernel/core_order.h"

namespace opapi::observe {

void append_text(std::string& text, CoreId core) {
  text += concat(core.kind == aicore::CoreKind::kCube ? "cube core " : "vector core ", core.index);
}

void append_text(std::string& text, const Deed& deed) { text += concat(deed.action, " on ", deed.core); }

uint64_t Knowledge::time_of(CoreId core, pipe_t pipe) const {
  const size_t slot = core.slot();
  const uint64_t time = shared_ != nullptr && slot < shared_->size() ? (*shared_)[slot][Pipes::index_of(pipe)] : 0;
  return slot == latest_slot_ ? std::max(time, latest_[Pipes::index_of(pipe)]) : time;
}

Knowledge Knowledge::with(CoreId core, const Pipes::Clock& ended) const {
  Knowledge more = *this;
  if (latest_ != Pipes::Clock{}) more.learn({});
  more.latest_slot_ = core.slot();
  more.latest_ = ended;
  return more;
}

void Knowledge::add_to(Clocks& clocks) const {
  const size_t slots = shared_ == nullptr ? 0 : shared_->size();
  clocks.resize(std::max({clocks.size(), slots, latest_slot_ + 1}));
  for (size_t slot = 0; slot < slots; ++slot) Pipes::advance(clocks[slot], (*shared_)[slot]);
  Pipes::advance(clocks[latest_slot_], latest_);
}

void Knowledge::learn(const Knowledge& other) {
  auto clocks = std::make_shared<Clocks>();
  add_to(*clocks);
  other.add_to(*clocks);
  shared_ = std::move(clocks);
  latest_ = {};
  writes_ = std::max(writes_, other.writes_);
}

Knowledge Channels::pop(Queues& queues, int64_t core, int flag) {
  std::deque<Knowledge>& queue = queues[{core, flag}];
  if (queue.empty()) return {};
  Knowledge oldest = std::move(queue.front());
  queue.pop_front();
  return oldest;
}

void Channels::send(CoreId sender, int flag, Knowledge known) {
  const std::lock_guard lock(mutex_);
  sent_[{sender.number, flag}].push_back(std::move(known));
}

void Channels::deliver(std::span<const int64_t> senders, int flag, std::span<const int64_t> receivers, int as_flag) {
  const std::lock_guard lock(mutex_);
  Knowledge all;
  for (const int64_t sender : senders) all.learn(pop(sent_, sender, flag));
  for (const int64_t receiver : receivers) delivered_[{receiver, as_flag}].push_back(all);
}

Knowledge Channels::take(CoreId receiver, int flag) {
  const std::lock_guard lock(mutex_);
  return pop(delivered_, receiver.number, flag);
}

void Channels::fill(uintptr_t mailbox, const Knowledge& known) {
  const std::lock_guard lock(mutex_);
  mailboxes_[mailbox].learn(known);
}

Knowledge Channels::look_into(uintptr_t mailbox) {
  const std::lock_guard lock(mutex_);
  return mailboxes_[mailbox];
}

}  // namespace opapi::observe
