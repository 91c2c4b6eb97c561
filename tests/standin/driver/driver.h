// What the parts of the stand-in libcuda.so.1 share. One lock guards all of it.
#pragma once
#include <cuda.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "../device/twin.h"

#define EXPORT extern "C" __attribute__((visibility("default")))
#define API EXPORT CUresult
#define TRY(call) \
  if (CUresult failure = (call)) return failure
#define ENTER_DRIVER                 \
  std::lock_guard guard(driver_lock); \
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED
#define ENTER_CONTEXT \
  ENTER_DRIVER;       \
  if (!current_device()) return CUDA_ERROR_INVALID_CONTEXT

constexpr int DEVICES = 2;
constexpr size_t ARENA_BYTES = size_t(1) << 39;
constexpr size_t GRANULE = 256;

struct Device {  // and its primary context
  int ordinal, major;
  size_t used;
  std::string fault;  // not yet reported to the host
};

// Mirrored by Counts and Settings in __init__.py.
struct Counts {
  long synchronizations, launches, graph_launches, uploads, downloads, device_copies, pageable_copies, memsets,
      allocations, frees, modules, faults, kernels_run;
};
enum Order : long { ROTATING, FORWARD, BACKWARD, SHUFFLED };
struct Settings {
  long memory_limit;
  Order order;
};
EXPORT Counts standin_counts;
EXPORT Settings standin_settings;

// devices.cpp
extern std::recursive_mutex driver_lock;
extern bool initialized;
Device *current_device();
CUresult explained(CUresult error, const std::string &reason);

// memory.cpp
extern char *const arena;
extern uint16_t *const valid_bytes[DEVICES];  // of each granule of the arena, as each device sees it
char *reserve(size_t bytes);
char *reachable(CUdeviceptr address);

// streams.cpp
using Work = std::function<void()>;
CUresult enqueue(CUstream stream, Work work);
CUresult synchronize(CUstream stream);
CUresult synchronize(Device &device);
CUresult refuse_in_capture(const char *call);
bool is_capturing(CUstream stream);
void record_fault(Device &device, const std::string &message);

// blocks.cpp
struct Launch {
  const standin::Twin *twin;
  Device *device;
  standin::Extent grid, block;
  std::vector<char> arguments;
};
struct Running {  // the thread whose turn it is
  unsigned thread;
  uint64_t block_epoch, warp_epochs[32];  // when each last met at a barrier
};
extern Running running;
void run(const Launch &launch);
[[noreturn]] void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

// checks.cpp
void watch(const Launch &launch, const char *stacks, size_t stack_bytes);
