// Runs a launch block by block. A thread runs until it ends or waits for others; one that waits keeps its fiber.
#include <ucontext.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <numeric>
#include <random>

#include "driver.h"

using standin::Extent;

constexpr unsigned MOST_THREADS = 1024, WARP = 32;
constexpr size_t STACK = (128 << 10) + 320;  // the odd size spreads the stacks over the cache

EXPORT Extent threadIdx, blockIdx, blockDim, gridDim;
Extent threadIdx, blockIdx, blockDim, gridDim;
Running running;

struct Fiber {
  void *registers[5];
  bool started;
};

struct Thread {
  Extent index;
  Fiber *fiber;
  unsigned mask, source_lane;  // of the warp-wide call that it waits in
  uint64_t offered;
  standin::Exchanged received;
};

static char *const stacks = reserve(MOST_THREADS * STACK);
static Fiber scheduler, fibers[MOST_THREADS];
static Thread threads[MOST_THREADS];
static const Launch *launch;
static std::vector<unsigned> turns, ready, at_barrier;
static unsigned begun, ended, waiting_lanes[MOST_THREADS / WARP];
static int barrier_line;
static uint64_t ticks;
static std::string failure;

// These builtins save three registers, where swapcontext makes a system call. noipa makes callers save the rest.
[[noreturn, gnu::noipa]] static void resume(Fiber &fiber) { __builtin_longjmp(fiber.registers, 1); }

[[gnu::noipa]] static void hand_over(Fiber &from, Fiber &to) {
  if (!__builtin_setjmp(from.registers)) resume(to);
}

static Thread &take_turn(unsigned number) {
  running.thread = number;
  threadIdx = threads[number].index;
  return threads[number];
}

static Thread *take_ready_turn() {
  if (ready.empty()) return nullptr;
  Thread &thread = take_turn(ready.back());
  ready.pop_back();
  return &thread;
}

static void suspend(Fiber &fiber) {
  Thread *next = take_ready_turn();
  if (!next || next->fiber != &fiber) hand_over(fiber, next ? *next->fiber : scheduler);
}

static void run_threads(int fiber) {
  for (;; suspend(fibers[fiber])) {
    for (; begun < turns.size(); ended++) {
      take_turn(turns[begun++]).fiber = &fibers[fiber];
      launch->twin->run_thread(launch->arguments.data());
    }
  }
}

[[gnu::noipa]] static void enter(int fiber) {
  if (fibers[fiber].started) return hand_over(scheduler, fibers[fiber]);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks + fiber * STACK, 0, STACK};
  makecontext(&context, (void (*)())run_threads, 1, fiber);
  fibers[fiber].started = true;
  if (!__builtin_setjmp(scheduler.registers)) setcontext(&context);
}

void fault(const char *format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  failure = "thread " + std::to_string(running.thread) + ": " + message;
  resume(scheduler);
}

void standin_trap() { fault("trapped"); }

unsigned standin_lane() { return running.thread % WARP; }

void standin_barrier(int line) {
  if (!at_barrier.empty() && line != barrier_line) fault("divergent barriers, lines %d and %d", barrier_line, line);
  barrier_line = line;
  at_barrier.push_back(running.thread);
  if (at_barrier.size() == turns.size()) {
    running.block_epoch = ++ticks;
    ready.assign(turns.rbegin(), turns.rend());
    at_barrier.clear();
  }
  suspend(*threads[running.thread].fiber);
}

// The last lane to arrive wakes the others, ahead of every other warp.
static void finish_exchange(Thread *lanes, unsigned mask) {
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < WARP; lane++) {
    if (!(mask >> lane & 1)) continue;
    if (lanes[lane].mask != mask) fault("the lanes of a warp-wide call name different masks");
    ballot |= unsigned(lanes[lane].offered != 0) << lane;
  }
  bool backward = turns.front() > turns.back();
  for (unsigned step = 0; step < WARP; step++) {
    unsigned lane = backward ? step : WARP - 1 - step, source = lanes[lane].source_lane;
    if (!(mask >> lane & 1)) continue;
    lanes[lane].received = {mask >> source & 1 ? lanes[source].offered : ~0ull, ballot};
    ready.push_back(lanes + lane - threads);
  }
}

standin::Exchanged standin_exchange(unsigned mask, unsigned long long value, unsigned source_lane) {
  Thread &thread = threads[running.thread];
  unsigned lane = standin_lane(), &waiting = waiting_lanes[running.thread / WARP];
  if (!(mask >> lane & 1)) fault("a warp-wide call leaves its own lane out of the mask");
  thread.mask = mask, thread.offered = value, thread.source_lane = source_lane;
  if (((waiting |= 1u << lane) & mask) == mask) {
    waiting &= ~mask;
    finish_exchange(&thread - lane, mask);
  }
  suspend(*thread.fiber);
  return thread.received;
}

void standin_warp_barrier(unsigned mask) {
  unsigned warp = running.thread / WARP;
  if (((waiting_lanes[warp] | 1u << standin_lane()) & mask) == mask) running.warp_epochs[warp] = ++ticks;
  standin_exchange(mask, 0, 0);
}

static void arrange(std::vector<unsigned> &numbers, size_t count, Order order) {
  static std::minstd_rand generator;
  numbers.resize(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (order == BACKWARD) std::reverse(numbers.begin(), numbers.end());
  if (order == SHUFFLED) std::shuffle(numbers.begin(), numbers.end(), generator);
}

static Extent position(unsigned number, Extent extent) {
  return {number % extent.x, number / extent.x % extent.y, number / extent.x / extent.y};
}

static void run_block() {
  memset(launch->twin->shared, 0xff, launch->twin->end - launch->twin->shared);
  memset(waiting_lanes, 0, sizeof waiting_lanes);
  running.block_epoch = ++ticks;
  ready.clear(), at_barrier.clear();
  begun = ended = 0;
  for (int fiber = 0; begun < turns.size() && failure.empty(); fiber++) enter(fiber);
  if (ended < turns.size() && failure.empty())
    failure = "divergent threads: some wait at a barrier or a shuffle that others never reach";
}

void run(const Launch &queued) {
  launch = &queued;
  gridDim = queued.grid, blockDim = queued.block;
  long count = standin_counts.kernels_run++;
  Order order = standin_settings.order == ROTATING ? Order(FORWARD + count % 3) : standin_settings.order;
  std::vector<unsigned> blocks;
  arrange(blocks, size_t(gridDim.x) * gridDim.y * gridDim.z, order);
  arrange(turns, blockDim.x * blockDim.y * blockDim.z, order);
  for (unsigned number : turns) threads[number].index = position(number, blockDim);
  watch(queued, stacks, MOST_THREADS * STACK);
  for (unsigned block : blocks) {
    blockIdx = position(block, gridDim);
    run_block();
    if (failure.empty()) continue;
    record_fault(*queued.device, std::string(queued.twin->name) + ", block " + std::to_string(block) + ", " + failure);
    failure.clear();
    for (Fiber &fiber : fibers) fiber.started = false;
    return;
  }
}
