// Loading a cubin loads its twin, and a launch queues a run of the twin.
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <dlfcn.h>
#include <elf.h>

#include <memory>

#include "driver.h"

using standin::SLOT;

struct Module {
  void *library;
  Device *device;
  std::shared_ptr<bool> loaded;
};

struct Function {
  const standin::Twin *twin;
  Module module;
};

static size_t size_of(const Elf64_Ehdr &cubin) {
  return std::max(cubin.e_shoff + cubin.e_shnum * cubin.e_shentsize, cubin.e_phoff + cubin.e_phnum * cubin.e_phentsize);
}

static int architecture_of(const Elf64_Ehdr &cubin) {
  return (cubin.e_ident[EI_ABIVERSION] >= 8 ? cubin.e_flags >> 8 : cubin.e_flags) & 0xff;
}

// This waits for Python's lock, so the caller must not hold the driver's.
static CUresult build_twin(const Elf64_Ehdr &cubin, std::string &path) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *twins = PyImport_ImportModule("standin.twins");
  Py_ssize_t size = size_of(cubin);
  int architecture = architecture_of(cubin);
  PyObject *built = twins ? PyObject_CallMethod(twins, "twin_of", "y#i", &cubin, size, architecture) : nullptr;
  if (built) path = PyUnicode_AsUTF8(built);
  else PyErr_WriteUnraisable(twins);
  Py_XDECREF(built);
  Py_XDECREF(twins);
  PyGILState_Release(state);
  return path.empty() ? explained(CUDA_ERROR_INVALID_IMAGE, "the stand-in could not build its twin") : CUDA_SUCCESS;
}

API cuModuleLoadData(CUmodule *module, const void *image) {
  if (memcmp(image, ELFMAG, SELFMAG)) return explained(CUDA_ERROR_INVALID_IMAGE, "this is no cubin");
  auto &cubin = *(const Elf64_Ehdr *)image;
  std::string path;
  TRY(build_twin(cubin, path));
  ENTER_CONTEXT;
  if (architecture_of(cubin) != current_device()->major * 10)
    return explained(CUDA_ERROR_NO_BINARY_FOR_GPU, "the cubin is for sm_" + std::to_string(architecture_of(cubin)));
  void *library = dlopen(path.c_str(), RTLD_NOW);
  if (!library) return explained(CUDA_ERROR_INVALID_IMAGE, dlerror());
  *module = CUmodule(new Module{library, current_device(), std::make_shared<bool>(true)});
  standin_counts.modules++;
  return CUDA_SUCCESS;
}

API cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
  for (unsigned i = 0; i < count; i++)
    if (options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES || options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      values[i] = nullptr;
  return cuModuleLoadData(module, image);
}

API cuModuleUnload(CUmodule handle) {
  ENTER_CONTEXT;
  TRY(refuse_in_capture("unloading a module"));
  std::unique_ptr<Module> module((Module *)handle);
  CUresult outcome = synchronize(*module->device);
  *module->loaded = false;
  return outcome;
}

API cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
  ENTER_CONTEXT;
  Module &module = *(Module *)handle;
  auto *twin = (const standin::Twin *)dlsym(module.library, ("standin_twin_" + std::string(name)).c_str());
  if (!twin) return CUDA_ERROR_NOT_FOUND;
  *function = CUfunction(new Function{twin, module});
  return CUDA_SUCCESS;
}

API cuFuncSetBlockShape(CUfunction, int, int, int) { return CUDA_SUCCESS; }

// Arguments come as a pointer to each, or packed at their natural alignments.
static CUresult gather_arguments(Launch &launch, void **pointers, void **extra) {
  size_t offset = 0, packed_size = extra ? *(size_t *)extra[3] : 0;
  for (const standin::Parameter *parameter = launch.twin->parameters; parameter->size; parameter++) {
    uint64_t slot = 0;
    offset = (offset + parameter->size - 1) / parameter->size * parameter->size;
    if (pointers) memcpy(&slot, *pointers++, parameter->size);
    else if (offset + parameter->size <= packed_size) memcpy(&slot, (char *)extra[1] + offset, parameter->size);
    offset += parameter->size;
    if (parameter->is_pointer) slot = uint64_t(reachable(slot));
    launch.arguments.insert(launch.arguments.end(), (char *)&slot, (char *)&slot + SLOT);
  }
  if (pointers || offset == packed_size) return CUDA_SUCCESS;
  return explained(CUDA_ERROR_INVALID_VALUE, std::string(launch.twin->name) + " takes " + std::to_string(offset) +
                                                 " bytes of arguments, and got " + std::to_string(packed_size));
}

API cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned dynamic_shared, CUstream stream, void **pointers,
                   void **extra) {
  ENTER_CONTEXT;
  auto [twin, module] = *(Function *)handle;
  if (module.device != current_device() || !*module.loaded)
    return explained(CUDA_ERROR_INVALID_HANDLE, "the kernel is not loaded in the current context");
  size_t threads = size_t(block_x) * block_y * block_z;
  bool grid_fits = grid_x && grid_y && grid_z && grid_x <= INT32_MAX && grid_y <= 65535 && grid_z <= 65535;
  if (!grid_fits || !threads || threads > twin->most_threads || block_z > 64)
    return explained(CUDA_ERROR_INVALID_VALUE, "the grid or the block is empty or too large");
  if (dynamic_shared) return CUDA_ERROR_NOT_SUPPORTED;
  Launch launch{twin, module.device, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}};
  TRY(gather_arguments(launch, pointers, extra));
  standin_counts.launches++;
  return enqueue(stream, [launch, loaded = module.loaded] {
    if (*loaded) run(launch);
    else record_fault(*launch.device, "a graph runs a kernel whose module was unloaded");
  });
}
