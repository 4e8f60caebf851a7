// What one run of a plan changes. A plan keeps one set between runs; a thread that finds it taken makes
// another.
#pragma once

#include "plan/plan.hpp"
#include "runtime/staging.hpp"

namespace zdnn {

struct Plan::Bindings {
  // Makes a transfer of each of the caller's buffers whose address is `chosen`.
  template <class Predicate>
  void list_transfers(const std::vector<Buffer>& buffers, const Predicate& chosen) {
    transfers.clear();
    transferred.clear();
    for (size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = buffers[i];
      if (!buffer.is_callers_data() || !chosen(addresses[i])) continue;
      transfers.push_back({addresses[i], buffer.bytes, buffer.download, buffer.written});
      transferred.push_back(i);
    }
  }

  // Takes the addresses to which staging has moved the transfers.
  void follow_transfers() {
    for (size_t i = 0; i < transfers.size(); ++i) addresses[transferred[i]] = transfers[i].pointer;
  }

  void run_kernel(const Step& step, const std::vector<char*>& host_addresses) {
    pointers.clear();
    for (const Operand& operand : step.operands) {
      pointers.push_back(host_addresses[operand.buffer] + operand.offset);
    }
    step.kernel({pointers.data()});
  }

  std::vector<char*> addresses;  // Of each buffer.
  std::vector<void*> pointers;   // Of the current host kernel's operands.
  std::vector<Transfer> transfers;
  std::vector<int> transferred;  // The buffer of each transfer.
  // The CPU engine's memory objects, which are made once.
  std::vector<std::vector<dnnl_exec_arg_t>> arguments;  // Of each step.
  std::vector<Owned<dnnl_memory_t>> memories;
  bool has_run = false;
};

}  // namespace zdnn
