// Host memory for the emulated devices, with a bounded cache of freed blocks.
#pragma once

#include <cstdint>

#include "runtime/memory/address_map.h"

namespace opapi::runtime {

inline constexpr uint64_t kHugePageBytes = 2 << 20;
inline constexpr uint64_t kLargestHostPage = 64 << 10;

constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

// Fresh address space that starts on a huge page and asks for huge pages. `protection` is mmap's.
void* map_pages(uint64_t bytes, int protection);

// The rest needs memory_lock().

// Finds memory for `wanted`, which lacks only its address.
Region& take_block(Allocation wanted);

// The same, on fresh pages that hold nothing else.
Region& take_pages(Allocation wanted);

// The region stays registered as freed until its memory is used again or forgotten. One that a running task may
// still use is left as it is for the time being.
void give_back_block(Region& region, bool may_be_in_use);

// For a region on pages that hold nothing any more: it counts as freed for a while, and then they are unmapped.
void retire_pages(Region& region, void* pages, uint64_t bytes);

// Looks anew at what the host has left.
void measure_host_memory();

// What a device can still hand out: the chip's memory or the host's, whichever runs out first.
uint64_t free_bytes(int32_t device);

// Fails if the device has no room.
void check_room(int32_t device, uint64_t bytes);
void check_room_on_host(uint64_t bytes);
void count_in_use(int32_t device, int64_t bytes);

}  // namespace opapi::runtime
