runnel_add_test(backend INTERNAL DEVICES host emulated ${RUNNEL_GPU} KERNEL_SOURCES conformance.cpp)
runnel_add_test(core INTERNAL
  SOURCES core.cpp call_gate.cpp record_buffers.cpp recycler.cpp reference_count.cpp seats.cpp)
