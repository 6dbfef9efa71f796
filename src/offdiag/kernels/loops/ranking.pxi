# Placing scores among each other. twins/ranking.py says what each kernel does.

ctypedef fused score_key:
    uint32_t
    uint64_t


def split_scores(const real[::1] scores, const uint8_t[::1] hit, double pivot, score_key[::1] keys):
    cdef Py_ssize_t i, n = scores.shape[0], front = 0, lower_positives = 0
    cdef score_key key, sign
    cdef bint lower
    cdef real score
    if hit.shape[0] != n or keys.shape[0] != n or sizeof(real) != sizeof(score_key):
        raise ValueError("sizes do not match")
    with nogil:
        for i in range(n):
            score = scores[i]
            memcpy(&key, &score, min(sizeof(real), sizeof(score_key)))
            # All ones for a negative score, whose size then counts downwards. -0.0 stays equal to 0.0.
            sign = -(key >> (8 * sizeof(score_key) - 1))
            key = (((key << 1) ^ sign) - sign) | (hit[i] == 0)
            lower = score < pivot
            # Written at both ends, which needs no branch. The wrong copy is soon overwritten.
            keys[front] = keys[n - 1 - i + front] = key
            front += lower
            lower_positives += lower & (hit[i] != 0)
    return front, lower_positives


def placement_sums(const score_key[::1] keys, int64_t negatives_below, int64_t positives_above):
    cdef Py_ssize_t i = 0, end, n = keys.shape[0]
    cdef int64_t negatives, positives
    cdef double wins = 0, positive_squares = 0, negative_squares = 0, beaten, beating
    with nogil:
        while i < n:
            end, negatives = i + 1, keys[i] & 1
            while end < n and (keys[end] ^ keys[i]) < 2:
                negatives += keys[end] & 1
                end += 1
            positives = end - i - negatives
            beaten, beating = negatives_below + 0.5 * negatives, positives_above - 0.5 * positives
            wins += positives * beaten
            positive_squares += positives * beaten * beaten
            negative_squares += negatives * beating * beating
            negatives_below += negatives
            positives_above -= positives
            i = end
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
