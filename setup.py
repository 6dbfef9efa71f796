"""Builds the compiled kernels. Without a compiler the install goes on, and their NumPy twins serve."""

import os

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("OFFDIAG_SANITIZE") == "1"
SANITIZER = ["-fsanitize=address", "-g"] if CHECKED else []

kernels = cythonize(
    Extension(
        "offdiag.kernels._compiled",
        ["src/offdiag/kernels/_compiled.pyx"],
        extra_compile_args=SANITIZER,
        extra_link_args=SANITIZER,
    ),
    compiler_directives={"language_level": 3, "boundscheck": CHECKED, "wraparound": False},
    build_dir="build/checked" if CHECKED else "build/plain",
)
# cythonize does not carry `optional` over to the extensions that it returns.
for extension in kernels:
    extension.optional = True
setup(ext_modules=kernels)
