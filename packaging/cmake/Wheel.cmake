# The program's part of the wheel that pyproject.toml describes. NVIDIA's packages are installed
# beside ksweep's.

set_target_properties(ksweep PROPERTIES INSTALL_RPATH "$ORIGIN/../../nvidia/cu13/lib")
install(TARGETS ksweep DESTINATION ksweep/bin)
install(FILES packaging/ksweep_command.py DESTINATION .)
