# Passes over the non-empty cells of a matrix. twins/matrix.py says what each kernel does.

ctypedef fused cell_amount:
    int64_t
    double

cdef enum:
    # How many metrics one pass of `crossed_sums` serves.
    CROSSED_LANES = 8


def occurring(const int64_t[::1] codes, Py_ssize_t size):
    result = np.zeros(size, bool)
    cdef uint8_t[::1] seen = result
    cdef Py_ssize_t i, code
    for i in range(codes.shape[0]):
        code = codes[i]
        if <size_t>code >= <size_t>size:
            code += size
            if not 0 <= code < size:
                raise ValueError("a code is out of range")
        seen[code] = 1
    return result


def margins(const int64_t[::1] truth, const int64_t[::1] pred, const cell_amount[::1] amounts, Py_ssize_t size):
    result = np.zeros((3, size))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t i = 0, n = truth.shape[0], row, column
    cdef double amount, support
    if pred.shape[0] != n or amounts.shape[0] != n:
        raise ValueError("sizes do not match")
    while i < n:
        row = truth[i]
        if not 0 <= row < size:
            raise ValueError("a class is out of range")
        # Cells mostly come row by row, so a row's sum stays in a register.
        support = sums[1, row]
        while i < n and truth[i] == row:
            column, amount = pred[i], amounts[i]
            if <size_t>column >= <size_t>size:
                raise ValueError("a class is out of range")
            support += amount
            sums[2, column] += amount
            if column == row:
                sums[0, row] += amount
            i += 1
        sums[1, row] = support
    return result[0], result[1], result[2]


def group_outcomes(const int64_t[::1] groups, const int64_t[::1] truth, const int64_t[::1] pred,
                   const double[::1] amounts, Py_ssize_t group_count, Py_ssize_t size):
    cdef Py_ssize_t i, first, row, column, n = truth.shape[0]
    if groups.shape[0] != n or pred.shape[0] != n or amounts.shape[0] != n:
        raise ValueError("sizes do not match")
    # NumPy refuses a shape that is negative or too large.
    all_sums, all_touched = np.zeros((3, group_count, size)).reshape(3, -1), np.zeros((group_count, size), bool).ravel()
    cdef double[:, ::1] sums = all_sums
    cdef uint8_t[::1] touched = all_touched
    for i in range(n):
        if <size_t>groups[i] >= <size_t>group_count or max(<size_t>truth[i], <size_t>pred[i]) >= <size_t>size:
            raise ValueError("a group or a class is out of range")
        first = groups[i] * size
        row, column = first + truth[i], first + pred[i]
        touched[row] = touched[column] = 1
        if row == column:
            sums[0, row] += amounts[i]
        else:
            sums[1, row] += amounts[i]
            sums[2, column] += amounts[i]
    return all_sums, all_touched


cdef inline Py_ssize_t _sum_row(const int64_t* truth, const int64_t* pred, const int64_t* counts, Py_ssize_t i,
                                Py_ssize_t n, const int64_t* kinds, size_t size, const double* table,
                                double* sums) noexcept nogil:
    """Sums the cells from i on that share a true class. Gives where they end, or the first with a class out of range."""
    # Each lane is a variable of its own, so that all stay in registers.
    cdef double s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0, count
    cdef const double* entry
    cdef int64_t row = truth[i]
    while i < n and truth[i] == row and <size_t>pred[i] < size:
        count, entry = counts[i] if pred[i] != row else 0, table + kinds[pred[i]] * CROSSED_LANES
        s0, s1, s2, s3 = s0 + count * entry[0], s1 + count * entry[1], s2 + count * entry[2], s3 + count * entry[3]
        s4, s5, s6, s7 = s4 + count * entry[4], s5 + count * entry[5], s6 + count * entry[6], s7 + count * entry[7]
        i += 1
    sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7] = s0, s1, s2, s3, s4, s5, s6, s7
    return i


def crossed_sums(const int64_t[::1] truth, const int64_t[::1] pred, const int64_t[::1] counts,
                 const int64_t[::1] kinds, const double[:, ::1] by_truth, const double[:, ::1] by_pred):
    result = np.zeros(CROSSED_LANES)
    cdef double[::1] sums = result
    cdef double of_row[CROSSED_LANES]
    cdef Py_ssize_t i = 0, n = truth.shape[0], size = kinds.shape[0], lane, row, end
    if pred.shape[0] != n or counts.shape[0] != n or by_truth.shape[0] != by_pred.shape[0]:
        raise ValueError("sizes do not match")
    if by_truth.shape[1] != CROSSED_LANES or by_pred.shape[1] != CROSSED_LANES:
        raise ValueError("sizes do not match")
    for row in range(size):
        if not 0 <= kinds[row] < by_pred.shape[0]:
            raise ValueError("a kind is out of range")
    while i < n:
        row = truth[i]
        if not 0 <= row < size:
            raise ValueError("a class is out of range")
        end = _sum_row(&truth[0], &pred[0], &counts[0], i, n, &kinds[0], size, &by_pred[0, 0], of_row)
        if end < n and truth[end] == row:
            raise ValueError("a class is out of range")
        i = end
        for lane in range(CROSSED_LANES):
            sums[lane] += of_row[lane] * by_truth[kinds[row], lane]
    return result


def largest_errors(const int64_t[::1] truth, const int64_t[::1] pred, const cell_amount[::1] amounts,
                   Py_ssize_t most):
    result = np.empty(most, np.intp)
    cdef Py_ssize_t[::1] chosen = result
    cdef Py_ssize_t i, place, found = 0, n = truth.shape[0]
    cdef cell_amount bar = 0
    if pred.shape[0] != n or amounts.shape[0] != n:
        raise ValueError("sizes do not match")
    for i in range(n if most else 0):
        if (found == most and amounts[i] <= bar) or truth[i] == pred[i]:
            continue
        found = min(found + 1, most)
        place = found - 1
        while place and amounts[chosen[place - 1]] < amounts[i]:
            chosen[place] = chosen[place - 1]
            place -= 1
        chosen[place] = i
        bar = amounts[chosen[found - 1]]
    return result[:found]


def costliest_error(const int64_t[::1] truth, const int64_t[::1] pred, const cell_amount[::1] costs,
                    const uint8_t[::1] included):
    cdef Py_ssize_t i, at = -1, n = truth.shape[0]
    cdef size_t row, column, size = included.shape[0]
    cdef cell_amount cost, best = 0, highest = 0, total = 0
    if pred.shape[0] != n or costs.shape[0] != n:
        raise ValueError("sizes do not match")
    for i in range(n):
        cost = costs[i]
        if truth[i] == pred[i] or not cost > 0:
            continue
        total += cost
        if cost < best:
            continue
        highest = max(highest, cost)
        row, column = <size_t>truth[i], <size_t>pred[i]
        if (row < size and not included[row]) or (column < size and not included[column]):
            continue
        if cost > best or truth[i] < truth[at] or (truth[i] == truth[at] and pred[i] < pred[at]):
            at, best = i, cost
    return at, highest, total
