# Counting rows into tables. twins/counting.py says what each kernel does.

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


cdef inline void add_ones(const uint32_t* cells, Py_ssize_t n, uint32_t* table) noexcept nogil:
    """Four at a time, since the loop itself would cost as much as the additions."""
    cdef Py_ssize_t i
    for i in range(n // 4):
        table[cells[4 * i]] += 1
        table[cells[4 * i + 1]] += 1
        table[cells[4 * i + 2]] += 1
        table[cells[4 * i + 3]] += 1
    for i in range(n // 4 * 4, n):
        table[cells[i]] += 1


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
                read_ahead(&truth[start], rows * sizeof(word))
                read_ahead(&pred[start], rows * sizeof(word))
                for i in range(rows):
                    cell = cells[i]
                    low_bytes[cell] += 1
                    if low_bytes[cell] == 0:
                        table[cell] += 256
            else:
                add_ones(cells, rows, &table[0])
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
