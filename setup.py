"""Build the compiled modules. Everything else is in pyproject.toml."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "autotestdict": False,
    "annotation_typing": False,
}
# Tables are bytes that are read as several integer types, hence -fno-strict-aliasing.
FLAGS = ["-O3", "-g0", "-fno-strict-aliasing", "-Wno-sign-compare"]
FLAGS += os.environ.get("BPE_CFLAGS", "").split()

extensions = Extension(
    "*", ["bpe/*.pyx"], include_dirs=["bpe"], depends=glob("bpe/*.h"), extra_compile_args=FLAGS
)
setup(
    ext_modules=cythonize([extensions], compiler_directives=DIRECTIVES, build_dir="build"),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
