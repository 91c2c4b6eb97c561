// What a twin, a kernel's source compiled for the host, and the stand-in driver know of each other.
#pragma once

namespace standin {

struct Extent {
  unsigned x, y, z;
};

struct Parameter {
  unsigned size;
  bool is_pointer;
};

struct Twin {
  const char *name;
  void (*run_thread)(const char *arguments);  // each in a slot of its own
  const Parameter *parameters;                // ends with one of size 0
  unsigned most_threads;
  char *image, *shared, *end;  // constants lie in [image, shared), and shared memory in [shared, end)
};

constexpr unsigned SLOT = 8;

struct Exchanged {
  unsigned long long value;
  unsigned ballot;
};

}  // namespace standin

#pragma GCC visibility push(default)
extern "C" {
void standin_barrier(int line);
void standin_warp_barrier(unsigned mask);
standin::Exchanged standin_exchange(unsigned mask, unsigned long long value, unsigned source_lane);
unsigned standin_lane();
void standin_check_atomic(const void *address, unsigned long size);
[[noreturn]] void standin_trap();
}
#pragma GCC visibility pop
