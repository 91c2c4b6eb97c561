// Allocations and copies. Addresses are never reused, so a stale pointer stays invalid.
#include <sys/mman.h>

#include <cstring>
#include <map>

#include "driver.h"

constexpr size_t GAP = 64 << 10;
constexpr int POISON = 0xff;  // NaN in every floating type

struct Allocation {
  size_t size;
  Device *owner;  // none for pinned host memory, which every device reaches
};

static char *map(size_t bytes, int protection) {
  void *start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) perror("the stand-in could not reserve address space"), abort();
  return (char *)start;
}

char *reserve(size_t bytes) { return map(bytes, PROT_READ | PROT_WRITE); }

char *const arena = reserve(ARENA_BYTES);
uint16_t *const valid_bytes[DEVICES] = {(uint16_t *)reserve(ARENA_BYTES / GRANULE * 2),
                                        (uint16_t *)reserve(ARENA_BYTES / GRANULE * 2)};
// The host is given addresses in this twin of the arena, so that it crashes if it follows one.
static const CUdeviceptr unreachable = CUdeviceptr(map(ARENA_BYTES, PROT_NONE));
static size_t top = GAP;
static auto &allocations = *new std::map<const char *, Allocation>;

char *reachable(CUdeviceptr address) {
  return address - unreachable < ARENA_BYTES ? arena + (address - unreachable) : (char *)address;
}

static const Allocation *holding(const void *address, size_t size) {
  auto next = allocations.upper_bound((const char *)address);
  if (next == allocations.begin()) return nullptr;
  auto &[start, allocation] = *--next;
  return (const char *)address + size <= start + allocation.size ? &allocation : nullptr;
}

static void mark(const char *start, Allocation allocation, bool valid) {
  for (int device = 0; device < DEVICES; device++) {
    if (allocation.owner && allocation.owner->ordinal != device) continue;
    for (size_t offset = 0; offset < allocation.size; offset += GRANULE)
      valid_bytes[device][(start - arena + offset) / GRANULE] = valid ? std::min(GRANULE, allocation.size - offset) : 0;
  }
}

static CUresult allocate(char *&start, Allocation allocation) {
  TRY(refuse_in_capture("allocating"));
  size_t limit = standin_settings.memory_limit, size = allocation.size;
  if (size > ARENA_BYTES - top - 2 * GAP) return CUDA_ERROR_OUT_OF_MEMORY;
  if (allocation.owner && allocation.owner->used + size > limit) return CUDA_ERROR_OUT_OF_MEMORY;
  if (allocation.owner) allocation.owner->used += size;
  start = (char *)memset(arena + top, POISON, size);
  top += (size / GAP + 2) * GAP;
  mark(start, allocations[start] = allocation, true);
  return CUDA_SUCCESS;
}

static CUresult release(char *start, bool pinned) {
  auto found = allocations.find(start);
  if (found == allocations.end() || pinned == bool(found->second.owner)) return CUDA_ERROR_INVALID_VALUE;
  TRY(refuse_in_capture("freeing"));
  Allocation allocation = found->second;
  CUresult outcome = synchronize(pinned ? *current_device() : *allocation.owner);
  if (!pinned) allocation.owner->used -= allocation.size;
  mark(start, allocation, false);
  madvise(start, allocation.size, MADV_DONTNEED);
  allocations.erase(found);
  return outcome;
}

API cuMemAlloc(CUdeviceptr *address, size_t size) {
  ENTER_CONTEXT;
  if (!size) return CUDA_ERROR_INVALID_VALUE;
  char *start;
  TRY(allocate(start, {size, current_device()}));
  *address = unreachable + (start - arena);
  standin_counts.allocations++;
  return CUDA_SUCCESS;
}

API cuMemFree(CUdeviceptr address) {
  ENTER_CONTEXT;
  standin_counts.frees++;
  return release(reachable(address), false);
}

API cuMemHostAlloc(void **address, size_t size, unsigned) {
  ENTER_CONTEXT;
  *address = nullptr;
  return size ? allocate(*(char **)address, {size, nullptr}) : CUDA_SUCCESS;
}

API cuMemFreeHost(void *address) {
  ENTER_CONTEXT;
  return address ? release((char *)address, true) : CUDA_SUCCESS;
}

API cuMemHostGetDevicePointer(CUdeviceptr *address, void *pinned, unsigned) {
  ENTER_CONTEXT;
  *address = CUdeviceptr(pinned);
  return holding(pinned, 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

API cuMemGetInfo(size_t *free, size_t *total) {
  ENTER_CONTEXT;
  *total = standin_settings.memory_limit;
  *free = *total - std::min(*total, current_device()->used);
  return CUDA_SUCCESS;
}

static CUresult check_range(CUdeviceptr address, size_t size) {
  if (!size || holding(reachable(address), size)) return CUDA_SUCCESS;
  return explained(CUDA_ERROR_INVALID_VALUE, std::to_string(size) + " bytes do not lie within one allocation");
}

// A graph may run long after its memory was freed, so the ranges are checked again then.
static CUresult enqueue_on_ranges(CUstream stream, std::vector<const void *> starts, size_t size, Work work) {
  Device *device = current_device();
  return enqueue(stream, [=] {
    for (const void *start : starts)
      if (size && !holding(start, size)) return record_fault(*device, "a copy or a fill uses freed memory");
    work();
  });
}

static CUresult note_pageable(CUstream stream) {
  standin_counts.pageable_copies++;
  if (!is_capturing(stream)) return CUDA_SUCCESS;
  return explained(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph cannot copy pageable memory");
}

API cuMemcpyHtoDAsync(CUdeviceptr address, const void *source, size_t size, CUstream stream) {
  ENTER_CONTEXT;
  TRY(check_range(address, size));
  standin_counts.uploads++;
  char *target = reachable(address);
  if (holding(source, size))
    return enqueue_on_ranges(stream, {target, source}, size, [=] { memcpy(target, source, size); });
  TRY(note_pageable(stream));
  return enqueue_on_ranges(stream, {target}, size,
                           [=, staged = std::string((const char *)source, size)] { staged.copy(target, size); });
}

API cuMemcpyDtoHAsync(void *target, CUdeviceptr address, size_t size, CUstream stream) {
  ENTER_CONTEXT;
  TRY(check_range(address, size));
  standin_counts.downloads++;
  char *source = reachable(address);
  Work copy = [=] { memcpy(target, source, size); };
  if (holding(target, size)) return enqueue_on_ranges(stream, {target, source}, size, copy);
  TRY(note_pageable(stream));
  TRY(enqueue(stream, copy));
  return synchronize(stream);
}

API cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER_CONTEXT;
  TRY(check_range(to, size));
  TRY(check_range(from, size));
  if (to != from && to < from + size && from < to + size)
    return explained(CUDA_ERROR_INVALID_VALUE, "the two sides of a copy overlap");
  standin_counts.device_copies++;
  char *target = reachable(to), *source = reachable(from);
  return enqueue_on_ranges(stream, {target, source}, size, [=] { memmove(target, source, size); });
}

API cuMemcpyHtoD(CUdeviceptr address, const void *source, size_t size) {
  ENTER_CONTEXT;
  TRY(cuMemcpyHtoDAsync(address, source, size, nullptr));
  return synchronize(nullptr);
}

API cuMemcpyDtoH(void *target, CUdeviceptr address, size_t size) {
  ENTER_CONTEXT;
  TRY(cuMemcpyDtoHAsync(target, address, size, nullptr));
  return holding(target, size) ? synchronize(nullptr) : CUDA_SUCCESS;
}

API cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) { return cuMemcpyDtoDAsync(to, from, size, nullptr); }

template <class Element>
static CUresult fill(CUdeviceptr address, Element value, size_t count, CUstream stream) {
  ENTER_CONTEXT;
  if (address % sizeof value) return explained(CUDA_ERROR_INVALID_VALUE, "a fill starts at a misaligned address");
  TRY(check_range(address, count * sizeof value));
  standin_counts.memsets++;
  auto *target = (Element *)reachable(address);
  return enqueue_on_ranges(stream, {target}, count * sizeof value, [=] { std::fill_n(target, count, value); });
}

#define FILLS(bits, Element)                                                                          \
  API cuMemsetD##bits##Async(CUdeviceptr address, Element value, size_t count, CUstream stream) {      \
    return fill(address, value, count, stream);                                                        \
  }                                                                                                    \
  API cuMemsetD##bits##_v2(CUdeviceptr address, Element value, size_t count) {                         \
    return fill(address, value, count, nullptr);                                                       \
  }
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
