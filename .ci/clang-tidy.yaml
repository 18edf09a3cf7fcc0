# Left out: advice that C11 cannot take (Annex K), and what the design does on purpose (device
# addresses are integers; messages to a terminal go unchecked; MPI requests are tested, never
# waited for).
Checks: >
  bugprone-*,clang-analyzer-*,performance-*,portability-*,misc-*,
  readability-misleading-indentation,readability-redundant-*,readability-duplicate-include,
  -bugprone-easily-swappable-parameters,-bugprone-narrowing-conversions,
  -bugprone-implicit-widening-of-multiplication-result,-bugprone-sizeof-expression,
  -bugprone-assignment-in-if-condition,-bugprone-multi-level-implicit-pointer-conversion,
  -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling,
  -clang-analyzer-valist.Uninitialized,-clang-analyzer-optin.performance.Padding,
  -clang-analyzer-optin.mpi.MPI-Checker,
  -misc-no-recursion,-misc-include-cleaner,-performance-no-int-to-ptr
WarningsAsErrors: '*'
HeaderFilterRegex: '/(src|tests)/[a-z_/]*\.h$'
