# Numbering the distinct labels. twins/encoding.py says what each kernel does.

cimport cython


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


@cython.final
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
        return self.code_after_miss(address, at)

    cdef int32_t code_after_miss(self, PyObject* address, Py_ssize_t at) except -1:
        # Two labels that share a place would keep evicting each other, so the second takes the one beside it.
        if self.cached[at] != NULL:
            at ^= 1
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
