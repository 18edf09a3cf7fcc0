# Stand-ins for NVIDIA's libraries, for tests alone: see e2e/fake_gpus.py. Never installed.

function(ksweep_fake target name)
  add_library(${target} SHARED ${ARGN} node.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${KSWEEP_CUDA_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE m)
endfunction()

ksweep_fake(fake_cuda cuda cuda_calls.c cuda_context.c cuda_device.c cuda_errors.c cuda_launch.c
            cuda_module.c cuda_stream.c cuda_views.c)
if(KSWEEP_NVML_INCLUDE_DIR)
  ksweep_fake(fake_nvml nvidia-ml nvml.c)
  target_include_directories(fake_nvml SYSTEM PRIVATE ${KSWEEP_NVML_INCLUDE_DIR})
endif()
if(KSWEEP_CUPTI_INCLUDE_DIRS)
  ksweep_fake(fake_cupti cupti cupti.c)
  target_include_directories(fake_cupti SYSTEM PRIVATE ${KSWEEP_CUPTI_INCLUDE_DIRS})
  target_link_libraries(fake_cupti PRIVATE ${CMAKE_DL_LIBS})
endif()
