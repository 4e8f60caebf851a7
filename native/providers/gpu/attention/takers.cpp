#include "providers/gpu/attention/takers.hpp"

#include "providers/gpu/provider.hpp"

namespace zdnn::gpu {

void serve_attention(Provider& provider) {
  provider.add(take_attention);
  provider.add(take_attention_gradients);
  provider.add(take_pages);
  provider.add(take_ragged_padding);
  provider.add(take_ragged_store);
  provider.add(take_row_products);
  provider.add(take_row_conversion);
  provider.add(take_heads);
}

}  // namespace zdnn::gpu
