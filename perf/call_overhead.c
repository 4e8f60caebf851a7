// A 1x1 convolution of one pixel, called in a loop through each of cuDNN's two APIs.
#include <cudnn.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t pixel;
  cudnnFilterDescriptor_t filter;
  cudnnConvolutionDescriptor_t conv;
  cudnnBackendDescriptor_t plan, variant_pack;
  void* data[3];  // x, w, y
} Conv;

// Errors are not checked on the way: any of them makes the final call fail.
#define SET(descriptor, attribute, type, count, values) \
  cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##attribute, CUDNN_TYPE_##type, count, values)

static cudnnBackendDescriptor_t created(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t descriptor = NULL;
  cudnnBackendCreateDescriptor(type, &descriptor);
  return descriptor;
}

static cudnnBackendDescriptor_t finalized(cudnnBackendDescriptor_t descriptor) {
  cudnnBackendFinalize(descriptor);
  return descriptor;
}

static const cudnnDataType_t kFloat = CUDNN_DATA_FLOAT;
static const int64_t kIds[] = {'x', 'w', 'y'};

static cudnnBackendDescriptor_t backend_tensor(int64_t id, int64_t outer, int64_t channels) {
  const int64_t dims[] = {outer, channels, 1, 1}, strides[] = {channels, 1, channels, channels},
                alignment = 4;
  cudnnBackendDescriptor_t tensor = created(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  SET(tensor, TENSOR_UNIQUE_ID, INT64, 1, &id);
  SET(tensor, TENSOR_DATA_TYPE, DATA_TYPE, 1, &kFloat);
  SET(tensor, TENSOR_DIMENSIONS, INT64, 4, dims);
  SET(tensor, TENSOR_STRIDES, INT64, 4, strides);
  SET(tensor, TENSOR_BYTE_ALIGNMENT, INT64, 1, &alignment);
  return finalized(tensor);
}

static cudnnBackendDescriptor_t backend_operation(int channels) {
  const int64_t spatial = 2, zeros[] = {0, 0}, ones[] = {1, 1};
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  cudnnBackendDescriptor_t conv = created(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  SET(conv, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &kFloat);
  SET(conv, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1, &mode);
  SET(conv, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &spatial);
  SET(conv, CONVOLUTION_PRE_PADDINGS, INT64, 2, zeros);
  SET(conv, CONVOLUTION_POST_PADDINGS, INT64, 2, zeros);
  SET(conv, CONVOLUTION_DILATIONS, INT64, 2, ones);
  SET(conv, CONVOLUTION_FILTER_STRIDES, INT64, 2, ones);
  finalized(conv);

  const float alpha = 1, beta = 0;
  cudnnBackendDescriptor_t x = backend_tensor('x', 1, channels), y = backend_tensor('y', 1, channels);
  cudnnBackendDescriptor_t w = backend_tensor('w', channels, channels);
  cudnnBackendDescriptor_t operation = created(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  SET(operation, OPERATION_CONVOLUTION_FORWARD_X, BACKEND_DESCRIPTOR, 1, &x);
  SET(operation, OPERATION_CONVOLUTION_FORWARD_W, BACKEND_DESCRIPTOR, 1, &w);
  SET(operation, OPERATION_CONVOLUTION_FORWARD_Y, BACKEND_DESCRIPTOR, 1, &y);
  SET(operation, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, BACKEND_DESCRIPTOR, 1, &conv);
  SET(operation, OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, 1, &alpha);
  SET(operation, OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, 1, &beta);
  return finalized(operation);
}

static cudnnBackendDescriptor_t backend_plan(cudnnHandle_t handle, cudnnBackendDescriptor_t operation) {
  cudnnBackendDescriptor_t graph = created(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle);
  SET(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, 1, &operation);
  finalized(graph);

  const int64_t index = 0;
  cudnnBackendDescriptor_t engine = created(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  SET(engine, ENGINE_OPERATION_GRAPH, BACKEND_DESCRIPTOR, 1, &graph);
  SET(engine, ENGINE_GLOBAL_INDEX, INT64, 1, &index);
  finalized(engine);

  cudnnBackendDescriptor_t config = created(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  SET(config, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &engine);
  finalized(config);

  cudnnBackendDescriptor_t plan = created(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  SET(plan, EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, 1, &config);
  return finalized(plan);
}

// It lives until the benchmark ends.
Conv* cudnn_conv_create(int channels) {
  Conv* c = calloc(1, sizeof *c);
  for (int i = 0; i < 3; ++i) c->data[i] = calloc(channels * channels, sizeof(float));
  cudnnCreate(&c->handle);
  cudnnCreateTensorDescriptor(&c->pixel);
  cudnnSetTensor4dDescriptor(c->pixel, CUDNN_TENSOR_NHWC, kFloat, 1, channels, 1, 1);
  cudnnCreateFilterDescriptor(&c->filter);
  cudnnSetFilter4dDescriptor(c->filter, kFloat, CUDNN_TENSOR_NHWC, channels, channels, 1, 1);
  cudnnCreateConvolutionDescriptor(&c->conv);
  cudnnSetConvolution2dDescriptor(c->conv, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, kFloat);

  c->plan = backend_plan(c->handle, backend_operation(channels));
  c->variant_pack = created(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  SET(c->variant_pack, VARIANT_PACK_UNIQUE_IDS, INT64, 3, kIds);
  SET(c->variant_pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, 3, c->data);
  finalized(c->variant_pack);
  return c;
}

cudnnStatus_t cudnn_conv_run_legacy(const Conv* c, int calls) {
  const float alpha = 1, beta = 0;
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  while (calls-- > 0 && status == CUDNN_STATUS_SUCCESS) {
    status = cudnnConvolutionForward(c->handle, &alpha, c->pixel, c->data[0], c->filter, c->data[1], c->conv,
                                     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, NULL, 0, &beta, c->pixel,
                                     c->data[2]);
  }
  return status;
}

cudnnStatus_t cudnn_conv_run_backend(const Conv* c, int calls) {
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  while (calls-- > 0 && status == CUDNN_STATUS_SUCCESS)
    status = cudnnBackendExecute(c->handle, c->plan, c->variant_pack);
  return status;
}
