#include "providers/gpu/attention/takers.hpp"

#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {

void serve_attention(Provider& provider) {
  provider.add(take_attention);
  provider.add(take_attention_gradients);
}

}  // namespace zdnn::gpu
