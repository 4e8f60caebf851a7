// The CUDA driver that the program has loaded, if any: NVIDIA's or ZLUDA. zdnn uses only calls that ZLUDA
// has. Contexts, modules, functions, streams and events are all `void*` here, and so are device addresses.
#pragma once

#include <cstddef>
#include <cstdint>

namespace zdnn {

struct CudaDriver {
  using Result = int;
  enum : Result { kSuccess = 0, kOutOfMemory = 2, kNotReady = 600 };

  // Staging needs these.
  Result (*pointer_get_attribute)(void* value, int attribute, const void* pointer);
  Result (*mem_host_alloc)(void** pointer, size_t bytes, unsigned flags);
  Result (*mem_free_host)(void* pointer);
  Result (*memcpy_to_host_async)(void* destination, const void* source, size_t bytes, void* stream);
  Result (*memcpy_to_device_async)(void* destination, const void* source, size_t bytes, void* stream);
  Result (*stream_synchronize)(void* stream);
  Result (*stream_is_capturing)(void* stream, int* status);

  // Computing needs these too. Any may be NULL unless `missing_call` is.
  Result (*init)(unsigned flags);
  Result (*device_get_name)(char* name, int length, int device);
  Result (*device_get_attribute)(int* value, int attribute, int device);
  Result (*device_primary_ctx_retain)(void** context, int device);
  Result (*ctx_get_current)(void** context);
  Result (*ctx_get_device)(int* ordinal);
  Result (*ctx_set_current)(void* context);
  Result (*pointer_get_attributes)(unsigned count, const int* attributes, void** values, const void* pointer);
  Result (*mem_alloc)(void** address, size_t bytes);
  Result (*mem_free)(void* address);
  Result (*memcpy_async)(void* destination, const void* source, size_t bytes, void* stream);
  Result (*memset_8_async)(void* address, unsigned char value, size_t count, void* stream);
  Result (*memset_32_async)(void* address, unsigned value, size_t count, void* stream);
  Result (*module_load_data)(void** module, const void* text);
  Result (*module_unload)(void* module);
  Result (*module_get_function)(void** function, void* module, const char* name);
  Result (*module_get_global)(void** address, size_t* bytes, void* module, const char* name);
  Result (*func_get_attribute)(int* value, int attribute, void* function);
  Result (*func_set_attribute)(void* function, int attribute, int value);
  Result (*launch_kernel)(void* function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                          unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                          void* stream, void** arguments, void** extra);
  Result (*event_create)(void** event, unsigned flags);
  Result (*event_destroy)(void* event);
  Result (*event_record)(void* event, void* stream);
  Result (*event_query)(void* event);
  Result (*event_synchronize)(void* event);
  Result (*stream_wait_event)(void* stream, void* event, unsigned flags);
  Result (*stream_get_capture_info)(void* stream, int* status, uint64_t* id, void* graph, void* dependencies,
                                    size_t* dependency_count);
  Result (*thread_exchange_capture_mode)(int* mode);
  const char* missing_call;

  // Only cudnnBackendPopulateCudaGraph and its update need these, and ZLUDA does not implement them all.
  struct GraphCalls {
    Result (*stream_create)(void** stream, unsigned flags);
    Result (*stream_destroy)(void* stream);
    Result (*begin_capture)(void* stream, int mode);
    Result (*end_capture)(void* stream, void** graph);
    Result (*get_nodes)(void* graph, void** nodes, size_t* count);
    Result (*get_node_type)(void* node, int* type);
    Result (*add_child)(void** node, void* graph, void* const* dependencies, size_t count, void* child);
    Result (*destroy_node)(void* node);
    Result (*destroy)(void* graph);
    bool are_bound;
  } graphs;

  // The driver of `zdnn run --host-cuda`. Nothing needs staging, but its streams can be captured.
  bool has_only_host_memory;

  // Whether `result` only says that the driver is not in use, or lacks the call.
  static bool has_no_answer(Result result);

  enum class Memory { unknown, pinned, device };
  Memory memory_of(const void* pointer) const;

  struct Owners {
    Memory memory;
    int device;
    void* context;  // NULL for memory from a pool, which belongs to a device alone.
  };
  // For a driver that has every call.
  Owners owners_of(const void* pointer) const;

  // A number that no other allocation of the process ever has; 0 if there is none, or the driver cannot say.
  uint64_t buffer_id(const void* pointer) const;

  // Also true for the legacy stream while another is being captured. With `must_answer`, a failure is thrown.
  bool is_capturing(void* stream, bool must_answer) const;

  // NULL if the thread has none.
  void* current_context() const;
  // A thread that has made no CUDA call has no context. This gives it that of `pointer`, as the CUDA runtime
  // under NVIDIA's cuDNN would.
  void ensure_context(const void* pointer) const;
};

// While it lives, this thread may allocate, load modules and query events although a stream is being
// captured.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const CudaDriver& driver);
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  const CudaDriver& driver_;
  int mode_;
  bool is_exchanged_;
};

// NULL while the process has no driver. One may arrive at any time, so ask on each call; that is cheap.
const CudaDriver* find_cuda_driver();

// The same, but opens the system's driver if need be, and fails if there is none.
const CudaDriver& load_cuda_driver();

// Throws unless `result` is success.
void check_cuda(CudaDriver::Result result, const char* call);

}  // namespace zdnn
