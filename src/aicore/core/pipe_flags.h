// Counts a core's SetFlag and WaitFlag, to fail the launch where the chip would hang. The checker has its own account.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>

#include "ascendc/core.h"

namespace opapi::aicore {

// "MTE2", "V" and so on.
const char* pipe_name(pipe_t pipe);

// Such as "MTE2_V 1".
std::string flag_text(pipe_t from, pipe_t to, int32_t event);

class PipeFlags {
 public:
  static constexpr int kEvents = 8;

  struct Flag {
    pipe_t from;
    pipe_t to;
    int32_t event;

    bool operator==(const Flag&) const = default;
  };

  void begin_block() { is_used_ = false; }
  void set(Flag flag);
  void wait(Flag flag);
  void end_block() const;

 private:
  static constexpr int kPipes = 8;
  static constexpr int kCount = kPipes * kPipes * kEvents;

  // A wait may be issued before its set. Until then it holds up its pipe, and those that wait for that one.
  struct Stall {
    Flag awaited;
    std::bitset<kPipes> pipes;
    std::bitset<kCount> held_back;  // Set by one of these pipes.
  };

  static int index_of(Flag flag);
  int32_t& balance(Flag flag);

  bool is_used_ = false;
  std::array<int32_t, kCount> balances_{};  // Sets less waits.
  int32_t open_waits_ = 0;
  std::optional<Stall> stall_;
};

}  // namespace opapi::aicore
