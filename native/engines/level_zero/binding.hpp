// The queues that the caller has bound through zdnn.h.
#pragma once

#include <memory>

namespace zdnn {

class Engine;
class SyclQueue;

struct Binding {
  void* ze_list;                     // NULL for a SYCL queue.
  std::shared_ptr<SyclQueue> queue;  // NULL under the CPU engine, which only stages its copies on the list.
};

// Streams and handles that are bound to one command list share its Binding.
std::shared_ptr<const Binding> list_binding(void* ze_list);
std::shared_ptr<const Binding> sycl_binding(const void* sycl_queue);

// NULL removes the stream's binding.
void bind_stream(void* stream, std::shared_ptr<const Binding> binding);
std::shared_ptr<const Binding> stream_binding(void* stream);

// The engine of the newest binding that remains, or NULL.
const Engine* latest_bound_engine();

}  // namespace zdnn
