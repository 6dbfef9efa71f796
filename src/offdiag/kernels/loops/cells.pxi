# Counting rows by any number of keys, with their weights. twins/cells.py says what each kernel does.

cdef enum:
    MOST_KEYS = 32
    CELL_ROWS = 128

cdef struct KeyedRows:
    Py_ssize_t length
    int keys
    const void* columns[MOST_KEYS]
    Py_ssize_t widths[MOST_KEYS]
    uint64_t lows[MOST_KEYS]
    int bits[MOST_KEYS]
    # Of a whole cell, with the last bit that rows with amounts have.
    int cell_bits
    # Each is NULL if the rows have none.
    const double* weights
    const int64_t* counts
    double lightest, heaviest
    uint64_t most_count


cdef list describe_rows(KeyedRows* rows, keys, const double[::1] weights, const int64_t[::1] counts, limits):
    """Fills in `rows`. Gives the views that it points into, which the caller must keep."""
    cdef const uint8_t[::1] view
    cdef list views = []
    if not 0 < len(keys) <= MOST_KEYS or len(keys[0][0]) == 0:
        raise ValueError("there are too many keys, or no rows")
    rows.length, rows.keys, rows.cell_bits = len(keys[0][0]), len(keys), weights is not None or counts is not None
    for at in range(rows.keys):
        column, rows.lows[at], rows.bits[at] = keys[at]
        view, rows.widths[at] = column.view(np.uint8), column.itemsize
        if rows.widths[at] not in (1, 2, 4, 8) or view.shape[0] != rows.length * rows.widths[at]:
            raise ValueError("sizes do not match")
        if not 0 <= rows.bits[at] <= 63 - rows.cell_bits:
            raise ValueError("a cell does not fit in 63 bits")
        rows.columns[at] = &view[0]
        rows.cell_bits += rows.bits[at]
        views.append(view)
    if (weights is not None and weights.shape[0] != rows.length
            or counts is not None and counts.shape[0] != rows.length):
        raise ValueError("sizes do not match")
    rows.weights, rows.counts = NULL, NULL
    if weights is not None:
        rows.weights = &weights[0]
    if counts is not None:
        rows.counts = &counts[0]
    rows.lightest, rows.heaviest, rows.most_count = limits
    return views


cdef inline bint append_key(const word* column, Py_ssize_t n, word low, int bits, uint64_t* cells) noexcept nogil:
    cdef word offset, seen = 0
    cdef Py_ssize_t i
    read_ahead(column, n * sizeof(word))
    for i in range(n):
        offset = column[i] - low
        seen |= offset
        cells[i] = cells[i] << bits | offset
    return <uint64_t>seen >> bits == 0


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline bint append_weightless(const double* weights, Py_ssize_t n, double lightest, double heaviest,
                                   uint64_t* cells) noexcept nogil:
    """Positive doubles sort as their bits do. Each test leaves its answer in the top bit, which vectorises."""
    cdef uint64_t bits, nonzero, bad = 0, low = bits_of(lightest), high = bits_of(heaviest)
    cdef Py_ssize_t i
    read_ahead(weights, 8 * n)
    for i in range(n):
        bits = bits_of(weights[i])
        # The shift drops the sign, since -0.0 is a zero too.
        nonzero = bits << 1 | -(bits << 1)
        bad |= nonzero & ((bits - low) | (high - bits))
        cells[i] = cells[i] << 1 | ~nonzero >> 63
    return bad >> 63 == 0


cdef inline bint cells_of(const KeyedRows* rows, Py_ssize_t start, Py_ssize_t n, uint64_t* cells) noexcept nogil:
    """False if some key or amount is out of range."""
    cdef bint fits = True
    cdef Py_ssize_t i
    cdef int at
    memset(cells, 0, 8 * n)
    for at in range(rows.keys):
        if rows.widths[at] == 8:
            fits &= append_key(<const uint64_t*>rows.columns[at] + start, n, rows.lows[at], rows.bits[at], cells)
        elif rows.widths[at] == 4:
            fits &= append_key(
                <const uint32_t*>rows.columns[at] + start, n, <uint32_t>rows.lows[at], rows.bits[at], cells)
        elif rows.widths[at] == 2:
            fits &= append_key(
                <const uint16_t*>rows.columns[at] + start, n, <uint16_t>rows.lows[at], rows.bits[at], cells)
        else:
            fits &= append_key(
                <const uint8_t*>rows.columns[at] + start, n, <uint8_t>rows.lows[at], rows.bits[at], cells)
    if rows.weights != NULL:
        fits &= append_weightless(rows.weights + start, n, rows.lightest, rows.heaviest, cells)
    if rows.counts != NULL:
        read_ahead(rows.counts + start, 8 * n)
        for i in range(n):
            fits &= <uint64_t>rows.counts[start + i] <= rows.most_count
            cells[i] = cells[i] << (rows.weights == NULL) | (rows.counts[start + i] == 0)
    return fits


def pack_cells(keys, const double[::1] weights, const int64_t[::1] counts, limits, int64_t[::1] cells):
    cdef KeyedRows rows
    views = describe_rows(&rows, keys, weights, counts, limits)
    if cells.shape[0] != rows.length:
        raise ValueError("sizes do not match")
    cdef Py_ssize_t start = 0
    with nogil:
        while start < rows.length and cells_of(
                &rows, start, min(<Py_ssize_t>CELL_ROWS, rows.length - start), <uint64_t*>&cells[start]):
            start += CELL_ROWS
    return start >= rows.length


cdef inline void add_amounts(const KeyedRows* rows, Py_ssize_t start, Py_ssize_t n, const uint64_t* cells,
                             int64_t* seen, int64_t* totals, double* sums) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t cell
    cdef double weight, mass
    cdef const double* weights = rows.weights
    cdef const int64_t* counts = rows.counts
    if counts != NULL:
        for i in range(n):
            cell = cells[i]
            seen[cell] += 1
            totals[cell] += counts[start + i]
            if weights != NULL:
                mass = weights[start + i] * counts[start + i]
                sums[2 * cell] += mass
                sums[2 * cell + 1] += mass * weights[start + i]
    elif weights != NULL:
        for i in range(n):
            cell, weight = cells[i], weights[start + i]
            seen[cell] += 1
            sums[2 * cell] += weight
            sums[2 * cell + 1] += weight * weight
    else:
        for i in range(n):
            seen[cells[i]] += 1


def count_cells(keys, const double[::1] weights, const int64_t[::1] counts, limits, int64_t[::1] seen,
                int64_t[::1] totals, double[:, ::1] sums):
    cdef KeyedRows rows
    views = describe_rows(&rows, keys, weights, counts, limits)
    cdef uint64_t size = (<uint64_t>1) << rows.cell_bits
    if (seen is None or <uint64_t>seen.shape[0] != size
            or counts is not None and (totals is None or <uint64_t>totals.shape[0] != size)
            or weights is not None and (sums is None or <uint64_t>sums.shape[0] != size or sums.shape[1] != 2)):
        raise ValueError("sizes do not match")
    cdef int64_t* first_total = NULL if counts is None else &totals[0]
    cdef double* first_sum = NULL if weights is None else &sums[0, 0]
    cdef uint64_t cells[CELL_ROWS]
    cdef Py_ssize_t n, start = 0
    with nogil:
        while start < rows.length:
            n = min(<Py_ssize_t>CELL_ROWS, rows.length - start)
            if not cells_of(&rows, start, n, cells):
                break
            add_amounts(&rows, start, n, cells, &seen[0], first_total, first_sum)
            start += n
    return start == rows.length
