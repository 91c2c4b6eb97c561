// Streams, events and graphs. Work runs as late as CUDA allows: only when something waits for it.
#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "driver.h"

using Clock = std::chrono::steady_clock;

struct Graph {
  std::vector<Work> nodes;
};

struct Capture {
  Graph graph;
  CUstreamCaptureMode mode;
  std::thread::id thread;
  bool invalidated;
};

struct Stream {
  Device *device;
  bool blocking;  // ordered with its device's default stream
  std::deque<Work> queue;
  size_t finished = 0;
  std::unique_ptr<Capture> capture;

  size_t end() const { return finished + queue.size(); }

  void run_until(size_t position) {
    while (finished < position) {
      Work work = std::move(queue.front());
      queue.pop_front();
      finished++;
      work();
    }
  }

  void follow(Stream &other, size_t position) {
    if (other.finished < position) queue.push_back([&other, position] { other.run_until(position); });
  }
};

struct Event {
  Device *device;
  bool timed;
  Stream *stream = nullptr;
  size_t position = 0;
  bool polled = false, captured = false;
  std::shared_ptr<Clock::time_point> time;

  bool is_done() const { return !stream || stream->finished >= position; }
};

// Streams outlive their handles, since events and queued work point at them.
static auto &streams = *new std::map<CUstream, Stream *>;
static Stream *const default_streams = new Stream[DEVICES];

static Stream *find(CUstream handle) {
  if (!handle || handle == CU_STREAM_LEGACY) {
    Stream &stream = default_streams[current_device()->ordinal];
    stream.device = current_device();
    return &stream;
  }
  return streams.count(handle) ? streams[handle] : nullptr;
}

#define FIND(stream, handle)     \
  Stream *stream = find(handle); \
  if (!stream) return CUDA_ERROR_INVALID_HANDLE

static CUresult invalidate(Capture &capture, const std::string &action) {
  capture.invalidated = true;
  return explained(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, action + " is not permitted while a stream is capturing");
}

CUresult refuse_in_capture(const char *action) {
  for (auto &[handle, stream] : streams) {
    Capture *capture = stream->capture.get();
    if (!capture || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL || capture->thread == std::this_thread::get_id())
      return invalidate(*capture, action);
  }
  return CUDA_SUCCESS;
}

bool is_capturing(CUstream handle) { return find(handle) && find(handle)->capture; }

void record_fault(Device &device, const std::string &message) {
  fprintf(stderr, "stand-in: %s\n", message.c_str());
  standin_counts.faults++;
  if (device.fault.empty()) device.fault = message;
}

// A real fault ruins the context. Here it is reported once, so that the next test can run.
static CUresult report_fault(Device &device) {
  if (device.fault.empty()) return CUDA_SUCCESS;
  return explained(CUDA_ERROR_ILLEGAL_ADDRESS, std::exchange(device.fault, ""));
}

static CUresult order_with_default_stream(Stream &stream) {
  Stream &legacy = default_streams[stream.device->ordinal];
  if (stream.blocking) stream.follow(legacy, legacy.end());
  if (&stream != &legacy) return CUDA_SUCCESS;
  for (auto &[handle, other] : streams) {
    if (other->device != stream.device || !other->blocking) continue;
    if (other->capture) return invalidate(*other->capture, "using the default stream");
    legacy.follow(*other, other->end());
  }
  return CUDA_SUCCESS;
}

CUresult enqueue(CUstream handle, Work work) {
  FIND(stream, handle);
  if (stream->device != current_device())
    return explained(CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context than the current one");
  if (stream->capture) {
    stream->capture->graph.nodes.push_back(std::move(work));
    return stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  }
  TRY(order_with_default_stream(*stream));
  stream->queue.push_back(std::move(work));
  return CUDA_SUCCESS;
}

static CUresult wait_for(Stream &stream, size_t position) {
  standin_counts.synchronizations++;
  stream.run_until(position);
  return report_fault(*stream.device);
}

CUresult synchronize(CUstream handle) {
  FIND(stream, handle);
  if (stream->capture) return invalidate(*stream->capture, "synchronizing");
  TRY(order_with_default_stream(*stream));
  return wait_for(*stream, stream->end());
}

CUresult synchronize(Device &device) {
  for (auto &[handle, stream] : streams)
    if (stream->device == &device) stream->run_until(stream->end());
  Stream &legacy = default_streams[device.ordinal];
  legacy.device = &device;
  return wait_for(legacy, legacy.end());
}

API cuCtxSynchronize() {
  ENTER_CONTEXT;
  for (auto &[handle, stream] : streams)
    if (stream->device == current_device() && stream->capture) return invalidate(*stream->capture, "synchronizing");
  return synchronize(*current_device());
}

API cuStreamCreate(CUstream *handle, unsigned flags) {
  ENTER_CONTEXT;
  auto *stream = new Stream{current_device(), !(flags & CU_STREAM_NON_BLOCKING)};
  streams[*handle = CUstream(stream)] = stream;
  return CUDA_SUCCESS;
}

API cuStreamDestroy(CUstream handle) {
  ENTER_CONTEXT;
  FIND(stream, handle);
  stream->run_until(stream->end());
  streams.erase(handle);
  return CUDA_SUCCESS;
}

API cuStreamSynchronize(CUstream handle) {
  ENTER_CONTEXT;
  return synchronize(handle);
}

API cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  ENTER_CONTEXT;
  if (!streams.count(handle)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (streams[handle]->capture) return explained(CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
  streams[handle]->capture.reset(new Capture{{}, mode, std::this_thread::get_id(), false});
  return CUDA_SUCCESS;
}

API cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  ENTER_CONTEXT;
  FIND(stream, handle);
  if (!stream->capture) return explained(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  if (stream->capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && stream->capture->thread != std::this_thread::get_id())
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  auto capture = std::move(stream->capture);
  *graph = capture->invalidated ? nullptr : CUgraph(new Graph(capture->graph));
  return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

API cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
  ENTER_CONTEXT;
  if (!graph) return CUDA_ERROR_INVALID_VALUE;
  *executable = CUgraphExec(new Graph(*(Graph *)graph));
  return CUDA_SUCCESS;
}

API cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  ENTER_CONTEXT;
  if (is_capturing(handle)) return invalidate(*find(handle)->capture, "launching a graph");
  standin_counts.graph_launches++;
  return enqueue(handle, [graph = *(Graph *)executable] {
    for (const Work &node : graph.nodes) node();
  });
}

API cuGraphDestroy(CUgraph graph) {
  ENTER_DRIVER;
  delete (Graph *)graph;
  return CUDA_SUCCESS;
}

API cuGraphExecDestroy(CUgraphExec executable) { return cuGraphDestroy(CUgraph(executable)); }

API cuEventCreate(CUevent *event, unsigned flags) {
  ENTER_CONTEXT;
  *event = CUevent(new Event{current_device(), !(flags & CU_EVENT_DISABLE_TIMING)});
  return CUDA_SUCCESS;
}

API cuEventDestroy(CUevent event) {
  ENTER_DRIVER;
  delete (Event *)event;
  return CUDA_SUCCESS;
}

API cuEventRecord(CUevent handle, CUstream stream_handle) {
  ENTER_CONTEXT;
  FIND(stream, stream_handle);
  Event &event = *(Event *)handle;
  if (event.device != stream->device) return CUDA_ERROR_INVALID_HANDLE;
  auto time = std::make_shared<Clock::time_point>();
  TRY(enqueue(stream_handle, [time] { *time = Clock::now(); }));
  event = {event.device, event.timed, stream, stream->end(), false, bool(stream->capture), time};
  return CUDA_SUCCESS;
}

API cuEventSynchronize(CUevent handle) {
  ENTER_DRIVER;
  Event &event = *(Event *)handle;
  if (event.captured) return CUDA_ERROR_CAPTURED_EVENT;
  TRY(refuse_in_capture("waiting for an event"));
  return event.stream ? wait_for(*event.stream, event.position) : CUDA_SUCCESS;
}

// The first answer is "not yet", and the second runs the work, so that a host that polls gets on.
API cuEventQuery(CUevent handle) {
  ENTER_DRIVER;
  Event &event = *(Event *)handle;
  if (event.captured) return CUDA_ERROR_CAPTURED_EVENT;
  TRY(refuse_in_capture("querying an event"));
  if (event.is_done()) return CUDA_SUCCESS;
  if (!std::exchange(event.polled, true)) return CUDA_ERROR_NOT_READY;
  event.stream->run_until(event.position);
  return report_fault(*event.device);
}

API cuEventElapsedTime(float *milliseconds, CUevent first, CUevent second) {
  ENTER_DRIVER;
  Event &start = *(Event *)first, &end = *(Event *)second;
  if (!start.timed || !end.timed || !start.stream || !end.stream) return CUDA_ERROR_INVALID_HANDLE;
  if (start.captured || end.captured) return CUDA_ERROR_CAPTURED_EVENT;
  if (!start.is_done() || !end.is_done()) return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(*end.time - *start.time).count();
  return CUDA_SUCCESS;
}

API cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned) {
  ENTER_CONTEXT;
  FIND(stream, stream_handle);
  Event &event = *(Event *)handle;
  if (stream->capture || event.captured) return CUDA_ERROR_NOT_SUPPORTED;
  if (event.stream) stream->follow(*event.stream, event.position);
  return CUDA_SUCCESS;
}
