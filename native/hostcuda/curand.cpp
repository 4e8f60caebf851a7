// cuRAND generators, which frameworks create and seed whether or not they go on to draw numbers.

#include "hostcuda/refusal.hpp"

namespace zdnn::hostcuda {
namespace {

enum RandStatus : int { kRandSuccess = 0, kRandNotInitialized = 101, kRandLaunchFailure = 201 };

RandStatus check(const void* generator) { return generator ? kRandSuccess : kRandNotInitialized; }

}  // namespace

extern "C" {

int refuse_call(const char* function) {
  explain_refusal("called", function, "has no cuRAND");
  return kRandLaunchFailure;
}

RandStatus curandCreateGenerator(void** generator, int) {
  static char stateless_generator;
  if (generator) *generator = &stateless_generator;
  return check(generator);
}

RandStatus curandDestroyGenerator(void* generator) { return check(generator); }
RandStatus curandSetStream(void* generator, void*) { return check(generator); }
RandStatus curandSetPseudoRandomGeneratorSeed(void* generator, unsigned long long) {
  return check(generator);
}
RandStatus curandSetGeneratorOffset(void* generator, unsigned long long) { return check(generator); }

}  // extern "C"
}  // namespace zdnn::hostcuda
