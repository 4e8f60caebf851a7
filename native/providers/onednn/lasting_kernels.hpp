// oneDNN 3.2's brgemm convolutions put their code in a global set that never shrinks, so only a bounded
// number of shapes may have them. Later shapes get its next best kernel.
#pragma once

#include "providers/onednn/library.hpp"

namespace zdnn {

// The answer for a shape never changes, so that a call that is compiled again gives the same bits.
bool may_keep_kernels_for(const Onednn& dnnl, const_dnnl_primitive_desc_t convolution);

}  // namespace zdnn
