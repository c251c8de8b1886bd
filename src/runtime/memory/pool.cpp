// Memory that is taken and given back in the order of a stream. A block that was given back is at once free for the
// same stream, and goes back to the heap once that stream has got so far.
#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <vector>

#include "base/handle_table.h"
#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/chip.h"
#include "runtime/device/context.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/heap.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constexpr uint64_t kBlockUnit = kHugePageBytes;

// The place in a stream where a block was given back.
struct Point {
  // Under the checker the host must also have waited for it, or the free would look like the program's mistake.
  bool is_passed(const observe::Clock& host_knows) const {
    if (!is_reached) return false;
    const auto known = host_knows.find(stream_id);
    return tasks_before <= (known != host_knows.end() ? known->second : 0);
  }

  aclrtStream stream = nullptr;
  observe::StreamId stream_id = 0;
  uint64_t tasks_before = 0;
  std::atomic<bool> is_reached{false};
};

class Reach final : public Task {
 public:
  explicit Reach(std::shared_ptr<Point> point) : point_(std::move(point)) {}

  void run() const override {
    point_->tasks_before = observe::clock_of(point_->stream_id)[point_->stream_id];
    point_->is_reached = true;
  }
  bool only_orders() const override { return true; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<Reach>(*this); }

 private:
  std::shared_ptr<Point> point_;
};

struct Pool {
  void count(int64_t used_change, int64_t reserved_change) {
    most_used = std::max(most_used, used += used_change);
    most_reserved = std::max(most_reserved, reserved += reserved_change);
  }

  int32_t device = 0;
  uint64_t capacity = 0;
  std::array<uint32_t, 3> reuse_switches{};
  uint64_t threshold = 0;
  uint64_t used = 0;
  uint64_t most_used = 0;
  uint64_t reserved = 0;
  uint64_t most_reserved = 0;
};

struct Block {
  Pool* pool;
  uint64_t bytes;
  std::shared_ptr<Point> given_back;  // Null while it is in use.
};

// All of these need memory_lock().
constinit HandleTable<Pool> pools(HandleKind::kMemoryPool, "memory pool");
constinit Pool for_plain_blocks;  // Takes what aclrtMalloc handed out.

std::map<uintptr_t, Block>& blocks() {
  static auto& all = *new std::map<uintptr_t, Block>;
  return all;
}

Pool& live_pool(aclrtMemPool handle) {
  check_not_null(handle, "memPool");
  return pools.get(handle, ACL_ERROR_RT_PARAM_INVALID, "memPool");
}

// Frees the pool's blocks for which `goes` holds. It is asked under the lock, just before each one leaves.
void free_blocks(Pool& pool, FunctionRef<bool(const Block&)> goes) {
  std::vector<uintptr_t> leaving;
  std::unique_lock lock(memory_lock());
  for (auto next = blocks().begin(); next != blocks().end();) {
    const auto& [begin, block] = *next++;
    if (block.pool != &pool || !goes(block)) continue;
    leaving.push_back(begin);
    leave_pool({.begin = begin});
  }
  lock.unlock();
  for (const uintptr_t begin : leaving) free_on_device(reinterpret_cast<void*>(begin));
}

void trim(Pool& pool, const uint64_t& kept_bytes) {
  const observe::Clock host_knows = observe::clock_of(observe::kHost);
  free_blocks(pool, [&](const Block& block) {
    return pool.reserved >= block.bytes + kept_bytes && block.given_back && block.given_back->is_passed(host_knows);
  });
}

// The smallest block that is large enough, among those that the stream gave back.
void* reuse(Pool& pool, uint64_t bytes, aclrtStream stream) {
  const std::lock_guard lock(memory_lock());
  std::pair<const uintptr_t, Block>* best = nullptr;
  for (auto& entry : blocks()) {
    const Block& block = entry.second;
    const bool fits =
        block.pool == &pool && block.given_back && block.given_back->stream == stream && block.bytes >= bytes;
    if (fits && (best == nullptr || block.bytes < best->second.bytes)) best = &entry;
  }
  if (best == nullptr || pool.used + best->second.bytes > pool.capacity) return nullptr;
  best->second.given_back = nullptr;
  pool.count(static_cast<int64_t>(best->second.bytes), 0);
  return reinterpret_cast<void*>(best->first);
}

void add_block(Pool& pool, void* pointer, uint64_t bytes, const char* name) {
  device_block_at(pointer, name).is_lent = true;
  blocks()[reinterpret_cast<uintptr_t>(pointer)] = {&pool, bytes};
  pool.count(static_cast<int64_t>(bytes), static_cast<int64_t>(bytes));
}

void* take(Pool& pool, uint64_t size, aclrtStream stream) {
  const uint64_t bytes = round_up(std::min(size, pool.capacity + 1), kBlockUnit);
  if (void* reused = reuse(pool, bytes, stream)) return reused;
  trim(pool, pool.threshold);
  std::unique_lock lock(memory_lock());
  const uint64_t room = pool.capacity - std::min(pool.capacity, pool.used);
  check(bytes <= room, ACL_ERROR_RT_MEMORY_ALLOCATION, "size must fit in the ", room,
        " bytes that the pool has left, in units of ", kBlockUnit, ", got ", size);
  lock.unlock();
  void* pointer = allocate_on_device(pool.device, bytes, false);
  lock.lock();
  add_block(pool, pointer, bytes, "ptr");
  return pointer;
}

// The block in use at `pointer`. Needs memory_lock().
Block& block_to_give_back(void* pointer) {
  const auto begin = reinterpret_cast<uintptr_t>(pointer);
  if (!blocks().contains(begin)) add_block(for_plain_blocks, pointer, 0, "ptr");
  Block& block = blocks()[begin];
  check(!block.given_back, ACL_ERROR_RT_PARAM_INVALID, "ptr ", pointer, " was already freed");
  return block;
}

void give_back(void* pointer, Stream& stream) {
  const auto point = std::make_shared<Point>();
  point->stream_id = stream.queue.identity().id;
  // A graph uses the block in every replay, so it stays out of use for as long as the pool lives.
  if (!stream.is_captured()) {
    point->stream = stream.handle;
    stream.submit(Reach(point));
  }
  std::unique_lock lock(memory_lock());
  Block& block = block_to_give_back(pointer);
  block.given_back = point;
  Pool& pool = *block.pool;
  pool.count(-static_cast<int64_t>(block.bytes), 0);
  lock.unlock();
  trim(pool, pool.threshold);
}

bool is_switch(aclrtMemPoolAttr attr) {
  return attr >= ACL_RT_MEM_POOL_REUSE_FOLLOW_EVENT_DEPENDENCIES && attr < ACL_RT_MEM_POOL_ATTR_RELEASE_THRESHOLD;
}

uint32_t& switch_of(Pool& pool, aclrtMemPoolAttr attr) {
  return pool.reuse_switches[attr - ACL_RT_MEM_POOL_REUSE_FOLLOW_EVENT_DEPENDENCIES];
}

uint64_t& figure_of(Pool& pool, aclrtMemPoolAttr attr) {
  switch (attr) {
    case ACL_RT_MEM_POOL_ATTR_RELEASE_THRESHOLD: return pool.threshold;
    case ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_CURRENT: return pool.reserved;
    case ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_HIGH: return pool.most_reserved;
    case ACL_RT_MEM_POOL_ATTR_USED_MEM_CURRENT: return pool.used;
    case ACL_RT_MEM_POOL_ATTR_USED_MEM_HIGH: return pool.most_used;
    default: fail(ACL_ERROR_RT_PARAM_INVALID, "attr must be an aclrtMemPoolAttr, got ", static_cast<int>(attr));
  }
}

void set_figure(Pool& pool, aclrtMemPoolAttr attr, const void* value) {
  uint64_t& figure = figure_of(pool, attr);
  check(&figure != &pool.used && &figure != &pool.reserved, ACL_ERROR_RT_PARAM_INVALID,
        "attr must not be one that can only be read, got ", static_cast<int>(attr));
  const uint64_t most = &figure == &pool.threshold ? pool.capacity : 0;
  const uint64_t wanted = *static_cast<const uint64_t*>(value);
  check(wanted <= most, ACL_ERROR_RT_PARAM_INVALID, "value must be at most ", most, ", got ", wanted);
  figure = wanted;
}

}  // namespace

void leave_pool(const Allocation& block) {
  const auto entry = blocks().extract(block.begin);
  if (!entry) return;
  const auto bytes = static_cast<int64_t>(entry.mapped().bytes);
  entry.mapped().pool->count(entry.mapped().given_back ? 0 : -bytes, -bytes);
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtMemPoolCreate(aclrtMemPool* memPool, const aclrtMemPoolProps* poolProps) {
  return acl_call(__func__, [&] {
    check_not_null(memPool, "memPool");
    const aclrtMemPoolProps& asked = deref(poolProps, "poolProps");
    check_range(asked.allocType, ACL_MEM_ALLOCATION_TYPE_PINNED, ACL_MEM_ALLOCATION_TYPE_PINNED,
                "poolProps->allocType");
    check_range(asked.location.type, ACL_MEM_LOCATION_TYPE_DEVICE, ACL_MEM_LOCATION_TYPE_DEVICE,
                "poolProps->location.type");
    check(std::ranges::count(asked.reserved, 0) == std::ssize(asked.reserved), ACL_ERROR_INVALID_PARAM,
          "poolProps->reserved must be zeros");
    check_chip_has(capabilities().memory.has_pools, "memory pools");
    check_device(asked.location.id, "poolProps->location.id");
    const auto total = static_cast<uint64_t>(chip().memory_bytes);
    check(asked.maxSize <= total, ACL_ERROR_RT_PARAM_INVALID, "poolProps->maxSize must be at most the device's ", total,
          " bytes, got ", asked.maxSize);
    const auto [handle, pool] = pools.create();
    pool = {static_cast<int32_t>(asked.location.id), asked.maxSize == 0 ? total : round_up(asked.maxSize, kBlockUnit)};
    *memPool = handle;
  });
}

aclError aclrtMemPoolDestroy(aclrtMemPool memPool) {
  return acl_call(__func__, [&] {
    free_blocks(live_pool(memPool), [](const Block&) { return true; });
    pools.destroy(memPool);
    trim(for_plain_blocks, 0);
  });
}

aclError aclrtMemPoolSetAttr(aclrtMemPool memPool, aclrtMemPoolAttr attr, void* value) {
  return acl_call(__func__, [&] {
    Pool& pool = live_pool(memPool);
    check_not_null(value, "value");
    const std::lock_guard lock(memory_lock());
    if (!is_switch(attr)) return set_figure(pool, attr, value);
    switch_of(pool, attr) = *static_cast<const uint32_t*>(value) != 0 ? 1 : 0;
  });
}

aclError aclrtMemPoolGetAttr(aclrtMemPool memPool, aclrtMemPoolAttr attr, void* value) {
  return acl_call(__func__, [&] {
    Pool& pool = live_pool(memPool);
    check_not_null(value, "value");
    trim(pool, pool.threshold);
    const std::lock_guard lock(memory_lock());
    if (is_switch(attr)) {
      *static_cast<uint32_t*>(value) = switch_of(pool, attr);
    } else {
      *static_cast<uint64_t*>(value) = figure_of(pool, attr);
    }
  });
}

aclError aclrtMemPoolMallocAsync(void** ptr, size_t size, aclrtMemPool memPool, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    check_not_null(stream, "stream");
    Pool& pool = live_pool(memPool);
    if (size > 0) *ptr = take(pool, size, stream_for_work(stream).handle);
  });
}

aclError aclrtMemPoolFreeAsync(void* ptr, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    give_back(ptr, stream_for_work(stream));
  });
}

aclError aclrtMemPoolTrimTo(aclrtMemPool memPool, size_t minBytesToKeep) {
  return acl_call(__func__, [&] {
    Pool& pool = live_pool(memPool);
    check(minBytesToKeep <= pool.capacity, ACL_ERROR_RT_PARAM_INVALID, "minBytesToKeep must be at most the pool's ",
          pool.capacity, " bytes, got ", minBytesToKeep);
    trim(pool, minBytesToKeep);
  });
}
