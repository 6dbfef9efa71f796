# cython: initializedcheck=False, cdivision=True
"""The hot loops. `twins.py` holds the NumPy form of each, and says what each one does.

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


cdef inline word find_cells(const word* truth, const word* pred, Py_ssize_t n, word low, int bits,
                            uint32_t* cells) noexcept nogil:
    """Has no branch, so that the compiler vectorises it. Gives every bit that any label has."""
    cdef word t, p, seen = 0
    cdef Py_ssize_t i
    for i in range(n):
        t, p = truth[i] - low, pred[i] - low
        seen |= t | p
        cells[i] = <uint32_t>t << bits | <uint32_t>p
    return seen


def count_dense(const word[::1] truth, const word[::1] pred, uint64_t low, int bits, uint32_t[::1] table):
    cdef Py_ssize_t i, start = 0, rows, n = truth.shape[0]
    if pred.shape[0] != n or not 0 <= bits <= 15 or table.shape[0] != (<Py_ssize_t>1) << (2 * bits):
        raise ValueError("sizes do not match")
    cdef uint32_t cells[RUN_ROWS]
    cdef uint32_t cell
    # A large table leaves the cache. Its counts' low bytes, kept apart, stay there for longer.
    cdef bint large = bits > 8
    cdef uint8_t[::1] low_bytes = np.zeros(table.shape[0] if large else 0, np.uint8)
    with nogil:
        while start < n:
            rows = min(<Py_ssize_t>RUN_ROWS, n - start)
            if <uint64_t>find_cells(&truth[start], &pred[start], rows, <word>low, bits, cells) >> bits:
                break
            if large:
                for i in range(rows):
                    cell = cells[i]
                    low_bytes[cell] += 1
                    if low_bytes[cell] == 0:
                        table[cell] += 256
            else:
                for i in range(rows):
                    table[cells[i]] += 1
            start += rows
        for i in range(low_bytes.shape[0]):
            table[i] += low_bytes[i]
    return start == n


cdef inline bint is_int64_run(Py_buffer* view) noexcept:
    return view.ndim == 1 and view.itemsize == view.strides[0] == 8 and view.format[0] in b"lq"


def append_pairs(truth, pred, pairs, Py_ssize_t start):
    # Typed memoryviews take longer to set up than a small batch takes to copy. The twin handles other types.
    cdef Py_buffer first, second, out
    cdef Py_ssize_t n, room
    memset(&first, 0, sizeof(Py_buffer))
    second = out = first
    try:
        PyObject_GetBuffer(truth, &first, PyBUF_RECORDS_RO)
        PyObject_GetBuffer(pred, &second, PyBUF_RECORDS_RO)
        PyObject_GetBuffer(pairs, &out, PyBUF_RECORDS)
        if is_int64_run(&first) and is_int64_run(&second) and is_int64_run(&out):
            n, room = first.shape[0], out.shape[0] // 2
            if second.shape[0] == n and 0 <= start <= room - n:
                memmove(<int64_t*>out.buf + start, first.buf, 8 * n)
                memmove(<int64_t*>out.buf + room + start, second.buf, 8 * n)
                return start + n
    except ValueError:
        # NumPy has no buffer for some types, such as dates.
        pass
    finally:
        PyBuffer_Release(&first)
        PyBuffer_Release(&second)
        PyBuffer_Release(&out)
    return twins.append_pairs(truth, pred, pairs, start)


def split_errors(const word[::1] truth, const word[::1] pred, uint64_t low, uint32_t[::1] diagonal,
                 int64_t[::1] errors):
    cdef Py_ssize_t i, found = 0, n = truth.shape[0]
    cdef uint64_t t, p, size = diagonal.shape[0]
    if pred.shape[0] != n or errors.shape[0] < n:
        raise ValueError("sizes do not match")
    with nogil:
        for i in range(n):
            t = <word>(truth[i] - low)
            p = <word>(pred[i] - low)
            if t >= size or p >= size:
                found = -1
                break
            diagonal[t] += t == p
            errors[found] = <int64_t>(t << 32 | p)
            found += t != p
    return found


cdef inline uint64_t hash_bytes(const uint8_t* item, Py_ssize_t width) noexcept nogil:
    cdef uint64_t chunk, h = 0
    cdef Py_ssize_t at = 0
    while at + 8 <= width:
        memcpy(&chunk, item + at, 8)
        h = (h ^ chunk) * MIXER
        h ^= h >> 32
        at += 8
    chunk = 0
    while at < width:
        chunk = chunk << 8 | item[at]
        at += 1
    return (h ^ chunk) * MIXER


def encode_fixed(const uint8_t[:, ::1] items):
    cdef Py_ssize_t i = 0, j, at, found = 0, n = items.shape[0], width = items.shape[1]
    if n >= 2**31 or width == 0:
        raise ValueError("too many items, or items of no width")
    codes_array, firsts_array = np.empty(n, np.int32), np.empty(n, np.int64)
    cdef int32_t[::1] codes = codes_array, slots
    cdef int64_t[::1] firsts = firsts_array
    cdef uint8_t[:, ::1] known
    cdef int bits = 10
    cdef Py_ssize_t mask
    cdef int32_t code
    while i < n:
        bits += 2
        mask = ((<Py_ssize_t>1) << bits) - 1
        slots = np.full(mask + 1, -1, np.int32)
        # The distinct items are copied side by side, where comparing with them stays in the cache.
        known = np.empty((min(n, mask // 2 + 1), width), np.uint8)
        with nogil:
            for j in range(found):
                memcpy(&known[j, 0], &items[firsts[j], 0], width)
                at = hash_bytes(&known[j, 0], width) >> (64 - bits)
                while slots[at] >= 0:
                    at = (at + 1) & mask
                slots[at] = <int32_t>j
            while i < n and found < known.shape[0]:
                at = hash_bytes(&items[i, 0], width) >> (64 - bits)
                code = slots[at]
                while code >= 0 and memcmp(&items[i, 0], &known[code, 0], width) != 0:
                    at = (at + 1) & mask
                    code = slots[at]
                if code < 0:
                    code = slots[at] = <int32_t>found
                    memcpy(&known[found, 0], &items[i, 0], width)
                    firsts[found] = i
                    found += 1
                codes[i] = code
                i += 1
    return codes_array, firsts_array[:found].copy()


cdef class ObjectCodes:
    """A dict behind two caches: by address for rows that share their label objects, and by content for text."""

    cdef dict known
    cdef PyObject* cached[1 << CACHE_BITS]
    cdef int32_t cached_codes[1 << CACHE_BITS]
    # Keeps each cached object alive, so that its address cannot pass to another.
    cdef list owners
    cdef list texts
    cdef int32_t text_codes[1 << CACHE_BITS]

    def __cinit__(self):
        self.known, self.owners, self.texts = {}, [None] * (1 << CACHE_BITS), [None] * (1 << CACHE_BITS)

    cdef int32_t looked_up(self, item) except -1:
        code = self.known.get(item)
        if code is None:
            code = self.known[item] = len(self.known)
        return code

    cdef inline int32_t text_code(self, text) except -1:
        cdef Py_ssize_t length = PyUnicode_GET_LENGTH(text), kind = PyUnicode_KIND(text)
        cdef const uint8_t* data = <const uint8_t*>PyUnicode_DATA(text)
        cdef Py_ssize_t at = hash_bytes(data, length * kind) >> (64 - CACHE_BITS)
        other = <object>PyList_GET_ITEM(self.texts, at)
        if (other is None or PyUnicode_GET_LENGTH(other) != length or <Py_ssize_t>PyUnicode_KIND(other) != kind
                or memcmp(data, PyUnicode_DATA(other), length * kind) != 0):
            self.text_codes[at] = self.looked_up(text)
            self.texts[at] = text
        return self.text_codes[at]

    cdef inline int32_t code(self, PyObject* address) except -1:
        cdef Py_ssize_t at = (<uint64_t><uintptr_t>address * MIXER) >> (64 - CACHE_BITS)
        if self.cached[at] == address:
            return self.cached_codes[at]
        # An object that only its own row holds will not be met again.
        cdef bint shared = reference_count(address) > 1
        item = <object>address
        # Python 3.11 still has legacy strings, of kind 0, whose data is elsewhere.
        cdef bint is_text = PyUnicode_CheckExact(item) and PyUnicode_KIND(item) != 0
        cdef int32_t code = self.text_code(item) if is_text else self.looked_up(item)
        if shared:
            self.owners[at] = item
            self.cached[at], self.cached_codes[at] = address, code
        return code


def encode_objects(items):
    cdef Py_ssize_t i, n = len(items)
    cdef ObjectCodes table = ObjectCodes()
    cdef Py_buffer view
    cdef PyObject* address
    codes_array = np.empty(n, np.int32)
    cdef int32_t[::1] codes = codes_array
    if type(items) is list:
        for i in range(n):
            # A label's own __hash__ may have changed the list.
            if PyList_GET_SIZE(items) != n:
                raise RuntimeError("the list changed size while it was read")
            codes[i] = table.code(PyList_GET_ITEM(items, i))
        return codes_array, list(table.known)
    PyObject_GetBuffer(items, &view, PyBUF_RECORDS_RO)
    try:
        if view.ndim != 1 or view.shape[0] != n or strcmp(view.format, b"O") != 0:
            raise ValueError("expected a list or a 1-D object array")
        for i in range(n):
            memcpy(&address, <char*>view.buf + i * view.strides[0], sizeof(PyObject*))
            codes[i] = table.code(address if address != NULL else <PyObject*>None)
    finally:
        PyBuffer_Release(&view)
    return codes_array, list(table.known)


def split_scores(const real[::1] scores, const uint8_t[::1] hit, real[::1] out):
    cdef Py_ssize_t i, n = scores.shape[0], front = 0, back = n - 1
    cdef bint flag
    if hit.shape[0] != n or out.shape[0] != n:
        raise ValueError("sizes do not match")
    with nogil:
        for i in range(n):
            flag = hit[i] != 0
            out[front] = out[back] = scores[i]
            front += flag
            back -= 1 - flag
    return front


def placement_sums(const real[::1] positives, const real[::1] negatives):
    cdef Py_ssize_t i = 0, j = 0, k, lower, i_end, j_end, p = positives.shape[0], n = negatives.shape[0]
    cdef double wins = 0, positive_squares = 0, negative_squares = 0, below, above
    cdef real score
    with nogil:
        while i < p:
            score, j_end, lower = positives[i], j, LANES
            # Counting the lower ones among the next few needs no branch, which would often be mispredicted.
            while lower == LANES and j + LANES <= n:
                lower = 0
                for k in range(LANES):
                    lower += negatives[j + k] < score
                j += lower
            while lower == LANES and j < n and negatives[j] < score:
                j += 1
            above = p - i
            negative_squares += (j - j_end) * above * above
            i_end, j_end = i + 1, j
            if j < n and negatives[j] == score:
                while i_end < p and positives[i_end] == score:
                    i_end += 1
                while j_end < n and negatives[j_end] == score:
                    j_end += 1
                above = p - (i + i_end) * 0.5
                negative_squares += (j_end - j) * above * above
            below = (j + j_end) * 0.5
            wins += (i_end - i) * below
            positive_squares += (i_end - i) * below * below
            i, j = i_end, j_end
    return wins, positive_squares, negative_squares


def place(const real[:, :] scores, const real[::1] cuts, const int64_t[::1] offsets, small[:, :] slots):
    cdef Py_ssize_t n = scores.shape[0], columns = scores.shape[1]
    cdef Py_ssize_t k, i, lane, tile, tiles, stop, size, span, half, lanes, block, blocks
    cdef Py_ssize_t at[LANES]
    cdef real value[LANES]
    cdef const real* own
    if offsets.shape[0] != columns + 1 or slots.shape[0] != columns or slots.shape[1] != n:
        raise ValueError("sizes do not match")
    cdef int64_t[::1] bounds = np.array(offsets)
    for k in range(columns):
        if not (0 <= bounds[k] <= bounds[k + 1] <= cuts.shape[0] and bounds[k + 1] - bounds[k] < 2**30):
            raise ValueError("offsets do not fit the cuts")
    with nogil:
        for tiles in range((n + TILE_ROWS - 1) // TILE_ROWS):
            tile = tiles * TILE_ROWS
            stop = min(tile + TILE_ROWS, n)
            for k in range(columns):
                size = bounds[k + 1] - bounds[k]
                if size == 0:
                    for i in range(tile, stop):
                        slots[k, i] = 0
                    continue
                own = &cuts[bounds[k]]
                # Several searches run side by side, so that they do not wait for each other's loads.
                for blocks in range((stop - tile + LANES - 1) // LANES):
                    block = tile + blocks * LANES
                    lanes = min(<Py_ssize_t>LANES, stop - block)
                    for lane in range(LANES):
                        value[lane] = scores[block + (lane if lane < lanes else 0), k]
                        at[lane] = 0
                    span = size
                    while span > 1:
                        half = span >> 1
                        for lane in range(LANES):
                            at[lane] = at[lane] + half if own[at[lane] + half] <= value[lane] else at[lane]
                        span -= half
                    for lane in range(lanes):
                        slots[k, block + lane] = <small>(
                            2 * at[lane] + (own[at[lane]] <= value[lane]) + (own[at[lane]] < value[lane])
                        )


def add_by_slot(const small[::1] slots, const double[::1] amounts, double[::1] totals):
    cdef Py_ssize_t i, n = slots.shape[0]
    cdef size_t slot, size = totals.shape[0]
    cdef bint fits = amounts.shape[0] == n
    with nogil:
        for i in range(n if fits else 0):
            slot = <size_t>slots[i]
            if slot >= size:
                fits = False
                break
            totals[slot] += amounts[i]
    if not fits:
        raise ValueError("a slot is out of range, or sizes do not match")


def count_levels(const uint8_t[::1] first, const uint8_t[::1] second, const uint8_t[::1] wrong,
                 int64_t[:, :, ::1] table):
    cdef Py_ssize_t i, n = first.shape[0]
    cdef bint fits = second.shape[0] == n and wrong.shape[0] == n
    with nogil:
        for i in range(n if fits else 0):
            if wrong[i] >= table.shape[0] or second[i] >= table.shape[1] or first[i] >= table.shape[2]:
                fits = False
                break
            table[wrong[i], second[i], first[i]] += 1
    if not fits:
        raise ValueError("a level is out of range, or sizes do not match")


def add_from_slot(const small[::1] slots, const double[::1] table, double[::1] out):
    cdef Py_ssize_t i, n = slots.shape[0]
    cdef size_t slot, size = table.shape[0]
    cdef bint fits = out.shape[0] == n
    with nogil:
        for i in range(n if fits else 0):
            slot = <size_t>slots[i]
            if slot >= size:
                fits = False
                break
            out[i] += table[slot]
    if not fits:
        raise ValueError("a slot is out of range, or sizes do not match")


def change_sums(const double[::1] after, const double[::1] amounts, double value, double low, double high):
    cdef Py_ssize_t i
    cdef double change, total = 0, squares = 0
    if amounts.shape[0] != after.shape[0]:
        raise ValueError("sizes do not match")
    for i in range(after.shape[0]):
        if isfinite(after[i]):
            change = min(max(after[i], low), high) - value
            total += amounts[i] * change
            squares += amounts[i] * change * change
    return total, squares


def pair_sums(const int32_t[::1] first, const int32_t[::1] second, const double[::1] amounts,
              const double[::1] first_table, const double[::1] second_table):
    cdef Py_ssize_t i, n = first.shape[0]
    cdef size_t a, b, size = first_table.shape[0]
    cdef double value, total = 0, squares = 0
    cdef bint fits = second.shape[0] == n and amounts.shape[0] == n and <size_t>second_table.shape[0] == size
    with nogil:
        for i in range(n if fits else 0):
            a, b = <size_t>first[i], <size_t>second[i]
            if a >= size or b >= size:
                fits = False
                break
            value = first_table[a] + second_table[b]
            total += amounts[i] * value
            squares += amounts[i] * value * value
    if not fits:
        raise ValueError("a slot is out of range, or sizes do not match")
    return total, squares
