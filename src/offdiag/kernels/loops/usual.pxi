# The jackknife of a report's usual metrics, all in one pass. twins/usual.py says what the kernel does.

from libc.math cimport sqrt

# The sums over classes of which the metrics are made. The last two kinds come for precision, recall and F1 in turn.
cdef enum:
    SUM_SUPPORTED = 0
    SUM_RECALLS = 1
    SUM_AGREEMENT = 2
    SUM_TRUE_SPREAD = 3
    SUM_PREDICTED_SPREAD = 4
    SUM_CHANCE_ERRORS = 5
    SUM_AVERAGED = 6
    SUM_SUPPORT = 7
    SUM_MACRO = 8
    SUM_WEIGHTED = 11
    SUM_COUNT = 14

cdef enum:
    USUAL_BALANCED = 0
    USUAL_MCC = 1
    USUAL_KAPPA = 2
    USUAL_MACRO = 3
    USUAL_WEIGHTED = 6
    USUAL_COUNT = 9


cdef inline void _add_class(double* sums, double sign, double tp, double support, double predicted, double n,
                            bint included) noexcept nogil:
    cdef double fp = predicted - tp, fn = support - tp
    cdef double ratios[3]
    cdef int at
    sums[<int>SUM_AGREEMENT] += sign * (tp * (n - support - fp) - fp * fn)
    sums[<int>SUM_TRUE_SPREAD] += sign * support * (n - support)
    sums[<int>SUM_PREDICTED_SPREAD] += sign * predicted * (n - predicted)
    sums[<int>SUM_CHANCE_ERRORS] += sign * support * (n - predicted)
    if not included or support + predicted <= 0:
        return
    ratios[0] = tp / predicted if predicted > 0 else 0
    ratios[1] = tp / support if support > 0 else 0
    ratios[2] = tp / ((support + predicted) / 2)
    sums[<int>SUM_SUPPORTED] += sign * (support > 0)
    sums[<int>SUM_RECALLS] += sign * ratios[1]
    sums[<int>SUM_AVERAGED] += sign
    sums[<int>SUM_SUPPORT] += sign * support
    for at in range(3):
        sums[<int>SUM_MACRO + at] += sign * ratios[at]
        sums[<int>SUM_WEIGHTED + at] += sign * ratios[at] * support


cdef inline double _mcc_scale(const double* sums) noexcept nogil:
    return sqrt(sums[<int>SUM_TRUE_SPREAD]) * sqrt(sums[<int>SUM_PREDICTED_SPREAD])


cdef inline void _usual_values(const double* sums, double* values) noexcept nogil:
    cdef int at
    values[<int>USUAL_BALANCED] = sums[<int>SUM_RECALLS] / sums[<int>SUM_SUPPORTED]
    values[<int>USUAL_MCC] = sums[<int>SUM_AGREEMENT] / _mcc_scale(sums)
    values[<int>USUAL_KAPPA] = sums[<int>SUM_AGREEMENT] / sums[<int>SUM_CHANCE_ERRORS]
    for at in range(3):
        values[<int>USUAL_MACRO + at] = sums[<int>SUM_MACRO + at] / sums[<int>SUM_AVERAGED]
        values[<int>USUAL_WEIGHTED + at] = sums[<int>SUM_WEIGHTED + at] / sums[<int>SUM_SUPPORT]


cdef double _macro_step(const double[::1] support, const double[::1] predicted, const uint8_t[::1] included,
                        double of_support, double of_predicted, bint needs_rows) noexcept nogil:
    """For a mean of ratios, each of whose wholes takes so much of the class's support and of its predictions."""
    cdef double classes = 0, spread = 0, squares = 0, rows
    cdef Py_ssize_t c
    for c in range(support.shape[0]):
        if included[c] and (support[c] > 0 or (predicted[c] > 0 and not needs_rows)):
            rows = of_support * support[c] + of_predicted * predicted[c]
            rows = rows if rows > 0 else 1
            classes += 1
            spread += 1 / rows
            squares += 1 / rows / rows
    return squares / (spread * classes) if classes else 1


def usual_metrics(const int64_t[::1] truth, const int64_t[::1] pred, const int64_t[::1] counts,
                  const double[::1] tp, const double[::1] support, const double[::1] predicted,
                  const uint8_t[::1] included):
    cdef double whole[SUM_COUNT]
    cdef double one_fewer[SUM_COUNT]
    cdef double left[SUM_COUNT]
    cdef double values[USUAL_COUNT]
    cdef double after[USUAL_COUNT]
    cdef double steps[USUAL_COUNT]
    cdef double floors[USUAL_COUNT]
    cdef double totals[USUAL_COUNT]
    cdef double squares[USUAL_COUNT]
    cdef double n = 0, widest = 0, by_chance = 0, hit, change, row, least
    cdef Py_ssize_t i, c, t, p, at, size = tp.shape[0]
    if pred.shape[0] != truth.shape[0] or counts.shape[0] != truth.shape[0]:
        raise ValueError("sizes do not match")
    if support.shape[0] != size or predicted.shape[0] != size or included.shape[0] != size:
        raise ValueError("sizes do not match")

    terms_array = np.empty((SUM_COUNT, size))
    cdef double[:, ::1] terms = terms_array
    memset(one_fewer, 0, sizeof(one_fewer))
    for c in range(size):
        n += support[c]
        by_chance += support[c] * predicted[c]
        widest = max(widest, support[c] + predicted[c])
    for c in range(size):
        memset(whole, 0, sizeof(whole))
        _add_class(whole, 1, tp[c], support[c], predicted[c], n, included[c])
        for at in range(SUM_COUNT):
            terms[at, c] = whole[at]
        _add_class(one_fewer, 1, tp[c], support[c], predicted[c], n - 1, included[c])
    # NumPy adds these up, so that each value equals its formula's to the last digit.
    whole = np.add.reduce(terms_array, 1).tolist()
    _usual_values(whole, values)

    row, least = 1 / n, n * max(0.0, widest - n) - by_chance
    for at in range(USUAL_COUNT):
        totals[at] = squares[at] = floors[at] = 0
        steps[at] = row
    floors[<int>USUAL_MCC] = least / _mcc_scale(whole)
    floors[<int>USUAL_KAPPA] = least / whole[<int>SUM_CHANCE_ERRORS]
    steps[<int>USUAL_BALANCED] = _macro_step(support, predicted, included, 1, 0, True)
    steps[<int>USUAL_MCC] = row / sqrt(
        max(whole[<int>SUM_TRUE_SPREAD] / (n * n), row) * max(whole[<int>SUM_PREDICTED_SPREAD] / (n * n), row)
    )
    steps[<int>USUAL_KAPPA] = min(1.0, n / whole[<int>SUM_CHANCE_ERRORS])
    steps[<int>USUAL_MACRO] = _macro_step(support, predicted, included, 0, 1, False)
    steps[<int>USUAL_MACRO + 1] = _macro_step(support, predicted, included, 1, 0, False)
    steps[<int>USUAL_MACRO + 2] = _macro_step(support, predicted, included, 0.5, 0.5, False)

    for i in range(truth.shape[0]):
        t, p = truth[i], pred[i]
        if not (0 <= t < size and 0 <= p < size):
            raise ValueError("a class is out of range")
        hit = t == p
        memcpy(left, one_fewer, sizeof(left))
        _add_class(left, -1, tp[t], support[t], predicted[t], n - 1, included[t])
        _add_class(left, 1, tp[t] - hit, support[t] - 1, predicted[t] - hit, n - 1, included[t])
        if t != p:
            _add_class(left, -1, tp[p], support[p], predicted[p], n - 1, included[p])
            _add_class(left, 1, tp[p], support[p], predicted[p] - 1, n - 1, included[p])
        _usual_values(left, after)
        for at in range(USUAL_COUNT):
            if isfinite(after[at]):
                change = min(max(after[at], -1.0 if at == USUAL_MCC or at == USUAL_KAPPA else 0.0), 1.0) - values[at]
                totals[at] += counts[i] * change
                squares[at] += counts[i] * change * change
    return [(values[at], steps[at], floors[at], totals[at], squares[at]) for at in range(USUAL_COUNT)]
