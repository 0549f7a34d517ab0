#!/usr/bin/env bash
# Builds the package for one platform and tests it there. docs/development.md lists the platforms
# and what each needs. The targets of the Makefile call this.
#
#   tests/platforms/run.sh PLATFORM [arguments of pytest]
#
# Each platform has a copy of the checkout in build/platforms/, so that child processes of the tests
# import its build too. PYTHON has the extras `test` and `platforms`.
set -euo pipefail
cd "$(dirname "$0")/../.."
platform=$1
shift
home=$PWD/build/platforms/$platform
host_python=${PYTHON:-$PWD/.venv/bin/python}
PATH=$(dirname "$host_python"):$PATH
flags=${CXXFLAGS:--O1}
python=("$home/python/bin/python")
options=()

# What a compiler or a system can break: the CPU kernels, the planners and the threads.
short_tests=(tests/platforms/test_platform.py tests/cpu tests/*/test_*kernels.py tests/test_exact_zeros.py)

# Makes the environment $home/python from conda-forge, unless it is complete.
install_python() {
  test -e "$home/python/complete" ||
    micromamba create -q -y --no-pyc -p "$home/python" -c conda-forge "$@"
}

# Makes an environment with the packages of PYTHON, but not the editable installation among them,
# which would lead to the wrong build.
borrow_python() {
  "$host_python" -m venv --clear --without-pip "$home/python"
  local packages=("$home"/python/lib/python*/site-packages)
  "$host_python" -c 'import pathlib, sys
print(*[p for p in sys.path if p and any(pathlib.Path(p).glob("*.dist-info"))], sep="\n")' \
    > "${packages[0]}/borrowed.pth"
}

# Sets up the Python of another system, and has CMake build for it. The arguments are conda's name
# of the system, the ending of an extension module there, and pip's options that choose its wheels.
set_up_foreign() {
  install_python --platform "$1" python=3.12
  local pip=("$host_python" -m pip install -q --no-compile --only-binary :all: --upgrade
    --python-version 3.12 --target "$home/python/packages" "${@:3}")
  if [ ! -e "$home/python/complete" ]; then
    # pip chooses dependencies for the system that it runs on, and would add CUDA to this CPU build.
    "${pip[@]}" --no-deps torch==2.9.1
    "${pip[@]}" filelock fsspec jinja2 networkx sympy typing-extensions \
      colorama hypothesis numpy pytest PyWavelets scipy
    touch "$home/python/complete"
  fi
  export PYTHONPATH=../python/packages
  options+=(-DPYBIND11_USE_CROSSCOMPILING=ON -DPYTHON_IS_DEBUG=OFF -DPYTHON_MODULE_DEBUG_POSTFIX=
    "-DPYTHON_MODULE_EXTENSION=$2")
}

# Under Wine, Python accepts pipes as its standard streams, but not files.
in_wine() { : | wine "$@" 2>&1 | cat; }

pybind11=$("$host_python" -m pybind11 --cmakedir)
case $platform in
  gcc-11) borrow_python; compiler=g++-11 ;;
  clang) borrow_python; compiler=clang++ ;;
  clang-libc++) borrow_python; compiler=clang++ flags+=" -stdlib=libc++" ;;
  aarch64)
    set_up_foreign linux-aarch64 .so --platform manylinux_2_28_aarch64 \
      --platform manylinux2014_aarch64
    compiler=aarch64-linux-gnu-g++ flags+=" -Wno-psabi"
    # The tests build the stub driver with this.
    export CXX=$compiler
    options+=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
      "-DPython_INCLUDE_DIR=$home/python/include/python3.12")
    python=(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu neoverse-n1 "$home/python/bin/python3.12")
    ;;
  windows)
    set_up_foreign win-64 .pyd --platform win_amd64
    compiler=x86_64-w64-mingw32-g++-posix
    options+=(-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64
      "-DPython_INCLUDE_DIR=$home/python/include" "-DPython_LIBRARY=$home/python/libs/python312.lib")
    # Wine's own C library lacks functions that NumPy calls, so it takes the one beside Python.
    export WINEPREFIX=$home/wine WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml='
    test -e "$WINEPREFIX" || winecfg -v win10
    # Intel's OpenMP and Python do without these two, which call functions that Wine 8 lacks.
    export KMP_AFFINITY=disabled
    rm -f "$home/python/DLLs/_wmi.pyd"
    python=(in_wine "$home/python/python.exe")
    ;;
  python-*-torch-*)
    IFS=- read -r _ python_version _ torch_version <<< "$platform"
    install_python "python=$python_version" "pytorch=$torch_version=cpu*" pip
    if [ ! "$home/python/complete" -nt pyproject.toml ]; then
      "${python[@]}" -c 'import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
print(*project["dependencies"], *project["optional-dependencies"]["test"], sep="\n")' |
        "${python[@]}" -m pip install -q --no-compile -r /dev/stdin
      touch "$home/python/complete"
    fi
    compiler=${CXX:-g++}
    short_tests=(tests)
    ;;
  *) echo "There is no platform $platform." >&2 && exit 2 ;;
esac
if [ ${#python[@]} = 1 ]; then options+=("-DPython_EXECUTABLE=${python[0]}"); fi

cmake -S csrc -B "$home/objects" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
  "-DCMAKE_CXX_COMPILER=$compiler" "-DCMAKE_CXX_FLAGS=$flags -Werror" "-Dpybind11_DIR=$pybind11" \
  "${options[@]}"
cmake --build "$home/objects" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- --quiet -k 0

rm -rf "$home/checkout" && mkdir "$home/checkout"
git ls-files -z --cached --others --exclude-standard |
  tar -c --null --ignore-failed-read -T - | tar -x -C "$home/checkout"
cmake --install "$home/objects" --prefix "$home/checkout" > /dev/null

cd "$home/checkout"
# Threads that spin while they wait would hold up the others on a busy machine.
export OMP_WAIT_POLICY=passive
"${python[@]}" -m ptwt_fast
# A test's path among the arguments takes the place of the usual ones.
"${python[@]}" -m pytest -q -o "testpaths=${short_tests[*]}" "$@"
