# Turns every file in a folder named `embed` under src/ into a C string (src/base/embedded.h).
# Included, this defines ksweep_embed; run as a script, it writes the C file.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(ksweep_embed_script ${CMAKE_CURRENT_LIST_FILE})
  function(ksweep_embed result)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
         ${PROJECT_SOURCE_DIR}/src/*/embed/* ${PROJECT_SOURCE_DIR}/src/*/*/embed/*)
    list(FILTER files EXCLUDE REGEX "__pycache__|/\\.")
    list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE paths)
    set(output ${PROJECT_BINARY_DIR}/generated/embedded_files.c)
    add_custom_command(OUTPUT ${output}
                       COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${files}"
                               -DOUTPUT=${output} -P ${ksweep_embed_script}
                       DEPENDS ${paths} ${ksweep_embed_script} VERBATIM)
    set(${result} ${output} PARENT_SCOPE)
  endfunction()
  return()
endif()

set(table "")
foreach(file IN LISTS FILES)
  file(READ ${ROOT}/${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(REGEX REPLACE "^.*/embed/" "" name ${file})
  string(APPEND table "    {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"base/embedded.h\"\n\n"
     "const ks_embedded_file ks_embedded_files[] = {\n${table}    {NULL, NULL},\n};\n")
