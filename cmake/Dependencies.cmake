# Any vendor's BLAS and LAPACK with 32-bit integers will do; BLA_VENDOR picks one.
set(BLA_SIZEOF_INTEGER 4)
find_package(LAPACK REQUIRED)

# libcsv has no package file, and NLopt's, libyaml's and KLU's are not on every system.
find_library(NLOPT_LIBRARY nlopt REQUIRED)
find_path(NLOPT_INCLUDE_DIR nlopt.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(KLU_LIBRARY klu REQUIRED)
find_path(KLU_INCLUDE_DIR klu.h PATH_SUFFIXES suitesparse REQUIRED)
