# Placing scores among each other. twins/ranking.py says what each kernel does.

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
