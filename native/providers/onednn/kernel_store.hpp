// oneDNN 3.2's brgemm convolutions put their code in a global set that never shrinks. So that memory stays
// bounded, zdnn takes the code out of that set, and frees it with the last primitive that may use it.
#pragma once

#include "base/function_ref.hpp"
#include "providers/onednn/engine.hpp"

namespace zdnn {

// Of oneDNN's own cache. Plans own their primitives, so a larger one would only hold on to memory.
inline constexpr int kPrimitiveCacheCapacity = 64;

using DescribeAgain = FunctionRef<Owned<dnnl_primitive_desc_t>()>;

// Every primitive must be created here. `describe_again` gives a descriptor equal to `descriptor`.
std::shared_ptr<dnnl_primitive> create_primitive(const OnednnEngine& engine,
                                                 const_dnnl_primitive_desc_t descriptor,
                                                 DescribeAgain describe_again);

}  // namespace zdnn
