#include "runtime/handle.hpp"

#include "base/text.hpp"

namespace zdnn {
namespace {

Owned<dnnl_stream_t> make_stream(const Engine& engine) {
  dnnl_stream_t stream;
  check_onednn(engine.dnnl.stream_create(&stream, engine.raw, dnnl_stream_in_order), "create a stream");
  return {stream, engine.dnnl.stream_destroy};
}

}  // namespace

Handle::Handle() : engine(default_engine()), stream(make_stream(engine)) {}

std::string Handle::summary() const { return cat({"engine ", engine.name, ", stream ", cuda_stream}); }

}  // namespace zdnn
