// Translates the descriptors of cuDNN 8's old recurrent calls.
#pragma once

#include "legacy/rnn_descriptors.hpp"

namespace zdnn {

// A step's descriptor is [sequence, vector, 1...].
int64_t step_vector_size(TensorArg step);
DataType step_type(TensorArg step);

// An array with a descriptor for each step, as the packed data that it amounts to.
class RnnSteps {
 public:
  RnnSteps(int seqLength, Named<const TensorDescriptor* const> steps);

  operator RnnDataArg() const { return {{&data_, name_}}; }

 private:
  RNNDataDescriptor data_;
  const char* name_;
};

// The filter's shape does not matter, only its size.
Space weight_space(FilterArg wDesc, Optional<const void> w, const RnnNetwork& network);

}  // namespace zdnn
