#include "providers/gpu/parcel/send.hpp"

#include <algorithm>
#include <cstring>

#include "providers/gpu/enqueue.hpp"
#include "providers/gpu/parcel/parcel.h"

namespace zdnn::gpu {

void send_in_parcels(KernelQueue& queue, void* to, const void* from, int64_t bytes) {
  static const Kernel& kernel = Kernel::shipped("unpack_parcel");
  Parcel parcel = {};
  for (int64_t sent = 0; sent < bytes; sent += sizeof parcel) {
    const int64_t size = std::min<int64_t>(sizeof parcel, bytes - sent);
    std::memcpy(&parcel, static_cast<const char*>(from) + sent, size);
    enqueue(queue, spread(kernel, size), static_cast<char*>(to) + sent, size, parcel);
  }
}

}  // namespace zdnn::gpu
