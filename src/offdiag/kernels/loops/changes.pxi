# Summing the changes of a jackknife. twins/changes.py says what each kernel does.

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
