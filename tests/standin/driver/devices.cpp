// Devices, each thread's stack of contexts, errors, and the table of entry points.
#include <dlfcn.h>
#include <pthread.h>

#include <cstring>
#include <map>

#include "driver.h"

Counts standin_counts;
Settings standin_settings = {2l << 30, ROTATING};
std::recursive_mutex driver_lock;
bool initialized;

// The two differ in architecture, so that a kernel compiled for the wrong one is refused.
static Device devices[DEVICES] = {{0, 9}, {1, 8}};
static int visible_devices;
static bool forked;
static thread_local std::vector<Device *> contexts;
static thread_local std::map<CUresult, std::string> reasons;

Device *current_device() { return contexts.empty() ? nullptr : contexts.back(); }

CUresult explained(CUresult error, const std::string &reason) {
  reasons[error] = reason;
  return error;
}

static CUresult check_device(CUdevice device) {
  return device >= 0 && device < visible_devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static int count_visible() {
  const char *listed = getenv("CUDA_VISIBLE_DEVICES");
  if (!listed) return DEVICES;
  if (!isdigit(*listed)) return 0;
  return strchr(listed, ',') ? DEVICES : 1;
}

static void lose_driver_in_child() {
  new (&driver_lock) std::recursive_mutex;
  forked = true;
  initialized = false;
}

API cuInit(unsigned) {
  std::lock_guard guard(driver_lock);
  if (forked) return CUDA_ERROR_NOT_INITIALIZED;
  if (initialized) return CUDA_SUCCESS;
  if (!(visible_devices = count_visible())) return CUDA_ERROR_NO_DEVICE;
  pthread_atfork(nullptr, nullptr, lose_driver_in_child);
  initialized = true;
  return CUDA_SUCCESS;
}

API cuDriverGetVersion(int *version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

API cuDeviceGetCount(int *count) {
  ENTER_DRIVER;
  *count = visible_devices;
  return CUDA_SUCCESS;
}

API cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER_DRIVER;
  return check_device(*device = ordinal);
}

API cuDeviceGetName(char *name, int length, CUdevice device) {
  ENTER_DRIVER;
  TRY(check_device(device));
  snprintf(name, length, "stand-in sm_%d0", devices[device].major);
  return CUDA_SUCCESS;
}

API cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  ENTER_DRIVER;
  *bytes = standin_settings.memory_limit;
  return check_device(device);
}

API cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  ENTER_DRIVER;
  TRY(check_device(device));
  const std::map<CUdevice_attribute, int> known = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, devices[device].major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
  };
  if (!known.count(attribute)) return CUDA_ERROR_NOT_SUPPORTED;
  *value = known.at(attribute);
  return CUDA_SUCCESS;
}

API cuDeviceComputeCapability(int *major, int *minor, CUdevice device) {
  *minor = 0;
  return cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
}

API cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER_DRIVER;
  TRY(check_device(device));
  *context = CUcontext(&devices[device]);
  return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxRelease(CUdevice device) {
  ENTER_DRIVER;
  return check_device(device);
}

API cuCtxPushCurrent(CUcontext context) {
  ENTER_DRIVER;
  if (!context) return CUDA_ERROR_INVALID_VALUE;
  contexts.push_back((Device *)context);
  return CUDA_SUCCESS;
}

API cuCtxPopCurrent(CUcontext *context) {
  ENTER_CONTEXT;
  if (context) *context = CUcontext(contexts.back());
  contexts.pop_back();
  return CUDA_SUCCESS;
}

// PyCUDA pushes a context and calls this when its last Python reference goes.
API cuCtxDetach(CUcontext) { return cuCtxPopCurrent(nullptr); }

API cuCtxSetCurrent(CUcontext context) {
  ENTER_DRIVER;
  if (!contexts.empty()) contexts.pop_back();
  if (context) contexts.push_back((Device *)context);
  return CUDA_SUCCESS;
}

API cuCtxGetCurrent(CUcontext *context) {
  ENTER_DRIVER;
  *context = CUcontext(current_device());
  return CUDA_SUCCESS;
}

API cuCtxGetDevice(CUdevice *device) {
  ENTER_CONTEXT;
  *device = current_device()->ordinal;
  return CUDA_SUCCESS;
}

API cuGetErrorString(CUresult error, const char **text) {
  static const std::map<CUresult, const char *> usual = {
      {CUDA_SUCCESS, "no error"},
      {CUDA_ERROR_INVALID_VALUE, "invalid argument"},
      {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
      {CUDA_ERROR_NOT_INITIALIZED, "initialization error"},
      {CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"},
      {CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"},
      {CUDA_ERROR_INVALID_CONTEXT, "invalid device context"},
      {CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"},
      {CUDA_ERROR_NOT_FOUND, "named symbol not found"},
      {CUDA_ERROR_NOT_READY, "device not ready"},
      {CUDA_ERROR_NOT_SUPPORTED, "the stand-in does not have this"},
      {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"},
  };
  static thread_local std::string told;
  if (auto reason = reasons.extract(error)) told = reason.mapped();
  else told = usual.count(error) ? usual.at(error) : "error " + std::to_string(error);
  *text = told.c_str();
  return CUDA_SUCCESS;
}

API cuGetErrorName(CUresult error, const char **name) { return cuGetErrorString(error, name); }

// Every entry point of cuda.h that is not written here is an alias of this one.
API standin_unsupported();

API cuGetProcAddress(const char *name, void **function, int, cuuint64_t, CUdriverProcAddressQueryResult *status) {
  static void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *function = (void *)standin_unsupported;
  for (const char *version : {"", "_v2"}) {
    void *found = dlsym(self, (std::string(name) + version).c_str());
    if (found && found != standin_unsupported) *function = found;
  }
  if (status) *status = CU_GET_PROC_ADDRESS_SUCCESS;
  return CUDA_SUCCESS;
}
