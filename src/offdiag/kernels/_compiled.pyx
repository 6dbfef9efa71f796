# cython: initializedcheck=False, cdivision=True
"""The hot loops, from the files in `loops/`. `twins/` holds the NumPy form of each, and says what each one does.

Every kernel checks the sizes and indexes it is given, so no input can take it out of bounds.
"""

import numpy as np

from offdiag.kernels import twins

from cpython.buffer cimport PyBUF_RECORDS, PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.list cimport PyList_GET_ITEM, PyList_GET_SIZE
from cpython.ref cimport PyObject
from cpython.unicode cimport PyUnicode_CheckExact, PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.math cimport isfinite
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memmove, memset, strcmp

cdef extern from "Python.h":
    Py_ssize_t reference_count "Py_REFCNT"(PyObject*)

ctypedef fused word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused real:
    float
    double

ctypedef fused small:
    int16_t
    int32_t

cdef enum:
    CACHE_BITS = 12
    LANES = 8
    RUN_ROWS = 64
    TILE_ROWS = 256

cdef uint64_t MIXER = 0x9E3779B97F4A7C15ULL

include "loops/builtins.pxi"
include "loops/cells.pxi"
include "loops/changes.pxi"
include "loops/counting.pxi"
include "loops/encoding.pxi"
include "loops/few_classes.pxi"
include "loops/images.pxi"
include "loops/matrix.pxi"
include "loops/ranking.pxi"
include "loops/usual.pxi"
