// What g++ calls before each load and store of a twin (-fsanitize=thread), and when one of its own checks fails.
// No sanitizer's runtime is involved.
#include "driver.h"

constexpr unsigned WARP = 32;
constexpr uint16_t SEVERAL_LANES = 0x4000, SEVERAL_WARPS = 0x8000;  // beside a thread's number

// Who touched a byte of shared memory last, and since which barrier.
struct Touch {
  uint64_t epoch : 48, who : 16;
};
struct History {
  Touch write, read;
};

static struct {
  const uint16_t *valid_bytes;
  uintptr_t stacks, stack_bytes, image, shared, shared_bytes;
} watched;
static History *const histories = (History *)reserve(sizeof(History) << 20);

void watch(const Launch &launch, const char *stacks, size_t stack_bytes) {
  const standin::Twin &twin = *launch.twin;
  watched = {valid_bytes[launch.device->ordinal], uintptr_t(stacks),      stack_bytes,
             uintptr_t(twin.image),               uintptr_t(twin.shared), uintptr_t(twin.end - twin.shared)};
}

static inline bool is_unordered(Touch touch, uint64_t warp_epoch) {
  if (touch.epoch < running.block_epoch || touch.who == running.thread) return false;
  return (touch.who & ~SEVERAL_LANES) / WARP != running.thread / WARP || touch.epoch >= warp_epoch;
}

// Two threads race if they touch one place, one of them writing, with no barrier between them.
// An access is followed by the first byte of each of its words, which is exact while a place keeps one type.
static inline void check_shared(size_t offset, size_t size, bool writes) {
  uint64_t warp_epoch = running.warp_epochs[running.thread / WARP], now = std::max(running.block_epoch, warp_epoch);
  for (History *history = histories + offset; history < histories + offset + size; history += 4) {
    if (is_unordered(history->write, warp_epoch) || (writes && is_unordered(history->read, warp_epoch)))
      fault("a race in shared memory at byte %zu: no barrier parts this %s from another thread's access", offset,
            writes ? "write" : "read");
    Touch &touch = writes ? history->write : history->read;
    uint64_t who = running.thread;
    if (!writes && is_unordered(touch, warp_epoch))
      who |= (touch.who & ~SEVERAL_LANES) / WARP == who / WARP ? SEVERAL_LANES : SEVERAL_WARPS;
    touch = {now, who};
  }
}

static inline bool is_allocated(size_t offset) { return offset % GRANULE < watched.valid_bytes[offset / GRANULE]; }

static inline bool is_shared(uintptr_t address, size_t size) {
  return address >= watched.shared && address + size <= watched.shared + watched.shared_bytes;
}

[[gnu::always_inline]] static inline void check(uintptr_t address, size_t size, bool writes) {
  size_t offset = address - uintptr_t(arena);
  if (offset < ARENA_BYTES) {
    if (is_allocated(offset) && is_allocated(offset + size - 1)) return;
  } else if (address - watched.stacks < watched.stack_bytes) {
    return;
  } else if (is_shared(address, size)) {
    return check_shared(address - watched.shared, size, writes);
  } else if (!writes && address >= watched.image && address < watched.shared) {
    return;
  }
  fault("invalid %s of %zu bytes", writes ? "write" : "read", size);
}

void standin_check_atomic(const void *address, size_t size) {
  if (uintptr_t(address) % size) fault("misaligned atomic");
  if (!is_shared(uintptr_t(address), size)) check(uintptr_t(address), size, true);
}

#define ACCESSES(size)                                                              \
  EXPORT void __tsan_read##size(uintptr_t address) { check(address, size, false); } \
  EXPORT void __tsan_write##size(uintptr_t address) { check(address, size, true); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
EXPORT void __tsan_read_range(uintptr_t address, size_t size) { check(address, size, false); }
EXPORT void __tsan_write_range(uintptr_t address, size_t size) { check(address, size, true); }
EXPORT void __tsan_init() {}

struct Location {
  const char *file;
  unsigned line;
};
#define FAILURE(name, what) \
  EXPORT void __ubsan_handle_##name##_abort(const Location *location) { fault(what ", line %u", location->line); }
FAILURE(out_of_bounds, "array index out of bounds")
FAILURE(type_mismatch_v1, "misaligned address")
FAILURE(divrem_overflow, "integer division by zero")
