# The C library, the command and the Python package, for CPUs.
context:
  version: 0.1.2

package:
  name: mopla
  version: ${{ version }}

source:
  path: ../../..

build:
  script:
    - cmake -S . -B build/conda -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_INSTALL_LIBDIR=lib
      -DCMAKE_BUILD_TYPE=Release -DBLA_VENDOR=Generic -DMOPLA_BUILD_CUDA=OFF -DMOPLA_BUILD_PETSC=OFF -DMOPLA_BUILD_EXAMPLES=OFF
    - cmake --build build/conda
    - cmake --install build/conda
    # The Python package looks for the library and the command in its own folder.
    - $PYTHON -m pip install --no-deps --no-build-isolation -C wheel.cmake=false --prefix staged .
    - cp -r staged/lib $PREFIX
    - mkdir $SP_DIR/mopla/lib $SP_DIR/mopla/bin
    - ln -rs $PREFIX/lib/libmopla.so $SP_DIR/mopla/lib
    - ln -rs $PREFIX/bin/mopla $SP_DIR/mopla/bin

requirements:
  build:
    - ${{ compiler('c') }}
    - cmake >=3.21
    - ninja
    - pkg-config
  host:
    - jansson
    - libblas
    - libcsv
    - libgomp
    - libklu
    - liblapack
    - nlopt
    - pip
    - python >=3.10
    - scikit-build-core >=0.11
    - scipy >=1.10 # so that the Python is one which has it
    - suitesparse
    - yaml
    - zlib
  ignore_run_exports:
    from_package:
      - suitesparse # only its headers are needed beside libklu
  run:
    - nlopt
    - numpy >=1.24
    - python
    - scipy >=1.10

tests:
  - script:
      - test "$(python -c 'import mopla; print(mopla.__version__)')" = ${{ version }}
      - mopla solve --problem elasticity:10 --precond amg
      - python -c 'import mopla; A = mopla.problem("diffusion:20"); assert mopla.cg(A, A.diagonal(), M="amg")[1] == 0'

about:
  summary: Linear algebra on compressed storage, in FP64 arithmetic
  license: MIT
  license_file: LICENSE
