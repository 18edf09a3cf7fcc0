# Builds src/probe/ and the back ends as a shared library for Python to load, and gives an assembly
# file that puts it in the program (src/language/torch.c).

function(ksweep_probe result)
  file(GLOB sources CONFIGURE_DEPENDS src/probe/*.c src/backend/*.c src/backend/*/*.c src/base/*.c
       src/process/*.c src/job/element_type.c src/variant/launch.c)
  add_library(ksweep_probe_parts STATIC ${sources})
  add_library(ksweep_probe MODULE src/probe/library.c)
  foreach(target ksweep_probe_parts ksweep_probe)
    # Python has no sanitizer's runtime.
    target_compile_options(${target} PRIVATE -fno-sanitize=all -g0 -fPIC -fvisibility=hidden
                           -ffunction-sections -fdata-sections)
    target_compile_definitions(${target} PRIVATE KS_PROBE)
    target_include_directories(${target} PRIVATE src ${PROJECT_BINARY_DIR}/generated)
    target_include_directories(${target} SYSTEM PRIVATE
        $<TARGET_PROPERTY:ksweep_dependencies,INTERFACE_INCLUDE_DIRECTORIES>)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF LINK_OPTIONS "")
  endforeach()
  target_link_options(ksweep_probe PRIVATE -s -Wl,--gc-sections,--no-undefined,--disable-new-dtags)
  target_link_libraries(ksweep_probe PRIVATE ksweep_probe_parts Threads::Threads ${CMAKE_DL_LIBS} m)

  set(library ${PROJECT_BINARY_DIR}/generated/probe.so)
  add_custom_command(OUTPUT ${library} DEPENDS ksweep_probe VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:ksweep_probe> ${library})
  set(output ${PROJECT_BINARY_DIR}/generated/probe_library.c)
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
__asm__(".pushsection .rodata\n"
        ".global ks_probe_library, ks_probe_library_end\n"
        "ks_probe_library: .incbin \"@library@\"\n"
        "ks_probe_library_end:\n"
        ".popsection\n");
]])
  set_source_files_properties(${output} PROPERTIES OBJECT_DEPENDS ${library})
  set(${result} ${output} ${library} PARENT_SCOPE)
endfunction()
