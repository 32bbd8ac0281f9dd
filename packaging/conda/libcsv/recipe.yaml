# Mopla needs it, and conda-forge lacks it.
package:
  name: libcsv
  version: 3.0.3

source:
  url: https://downloads.sourceforge.net/project/libcsv/libcsv/libcsv-3.0.3/libcsv-3.0.3.tar.gz
  sha256: d9c0431cb803ceb9896ce74f683e6e5a0954e96ae1d9e4028d6e0f967bebd7e4

build:
  script:
    - mkdir -p $PREFIX/lib $PREFIX/include
    - $CC $CFLAGS $LDFLAGS -fPIC -shared -Wl,-soname,libcsv.so.3 libcsv.c -o $PREFIX/lib/libcsv.so.3
    - ln -s libcsv.so.3 $PREFIX/lib/libcsv.so
    - cp csv.h $PREFIX/include

requirements:
  build:
    - ${{ compiler('c') }}
  run_exports:
    - ${{ pin_subpackage('libcsv', upper_bound='x') }}

about:
  summary: A small parser of CSV
  license: LGPL-2.1-or-later
  license_file: COPYING.LESSER
