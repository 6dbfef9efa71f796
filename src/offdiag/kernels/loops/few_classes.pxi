# Steps of a small report that would each take dozens of NumPy calls. twins/few_classes.py says what each kernel does.

from libc.math cimport INFINITY, isnan, sqrt

cdef enum:
    NARROW_SPAN = 64


def narrow_pairs(const int64_t[::1] truth, const int64_t[::1] pred):
    cdef int64_t table[NARROW_SPAN * NARROW_SPAN]
    cdef int64_t codes[NARROW_SPAN]
    cdef int64_t low, high
    cdef Py_ssize_t i, row, column, span, classes = 0, cells = 0, n = truth.shape[0]
    if pred.shape[0] != n or not n:
        raise ValueError("sizes do not match")
    low = high = truth[0]
    for i in range(n):
        low, high = min(low, truth[i], pred[i]), max(high, truth[i], pred[i])
    if <uint64_t>high - <uint64_t>low >= NARROW_SPAN:
        return None
    span = high - low + 1
    memset(table, 0, span * span * sizeof(int64_t))
    memset(codes, 0, sizeof(codes))
    for i in range(n):
        row, column = truth[i] - low, pred[i] - low
        cells += table[row * span + column] == 0
        table[row * span + column] += 1
        codes[row] = codes[column] = 1

    result = np.empty(3 * cells + span, np.int64)
    cdef int64_t[::1] out = result
    for row in range(span):
        if codes[row]:
            codes[row], out[3 * cells + classes] = classes, low + row
            classes += 1
    i = 0
    for row in range(span):
        for column in range(span):
            if table[row * span + column]:
                out[i], out[cells + i], out[2 * cells + i] = codes[row], codes[column], table[row * span + column]
                i += 1
    return result[3 * cells : 3 * cells + classes], result[:cells], result[cells : 2 * cells], result[2 * cells : 3 * cells]


def surely_worst(const double[::1] values, const double[::1] rows, const uint8_t[::1] included, double errors):
    cdef Py_ssize_t c, worst = -1, among = 0, as_low = -1, size = values.shape[0]
    cdef double best = -INFINITY, least = INFINITY, lowest_high = INFINITY, pull, value, middle, reach, high
    if rows.shape[0] != size or included.shape[0] != size:
        raise ValueError("sizes do not match")
    result = np.empty(size)
    cdef double[::1] lows = result
    for c in range(size):
        lows[c] = INFINITY
        if included[c] and rows[c] > 0 and not isnan(values[c]):
            among += 1
            best, least, lows[c] = max(best, values[c]), min(least, values[c]), 0
    if among < 2 or best - least < 1e-12:
        return None
    for c in range(size):
        if lows[c] == INFINITY:
            continue
        pull, value = errors * errors / rows[c], min(max(values[c], 0.0), 1.0)
        middle, reach = value + pull / 2, sqrt(pull * value * (1 - value) + pull * pull / 4)
        lows[c], high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
        if values[c] < best and high < lowest_high:
            worst, lowest_high = c, high
    if worst < 0:
        return None
    for c in range(size):
        as_low += lows[c] != INFINITY and values[c] <= values[worst]
    lows[worst] = INFINITY
    return worst, among, as_low, result
