"""Conjugate gradients on a sparse matrix of which each rank has some rows.

mpirun -n 4 python solver.py
"""

import sys

import numpy as np
from scipy import sparse

import runnel as rn
from runnel import mpi

SIDE = 48

MULTIPLY = rn.Kernel(
    "const long* indptr, const int* indices, const double* values, const double* p, double* q",
    """
    double sum = 0;
    for (long e = indptr[i]; e < indptr[i + 1]; ++e) sum += values[e] * p[indices[e]];
    q[i] = sum;
    return p[i] * sum;
    """,
    reduce="sum",
    name="multiply",
)
ADVANCE = rn.Kernel(
    "const double* rr, const double* pq, const double* p, const double* q, double* x, double* r",
    """
    x[i] += *rr / *pq * p[i];
    r[i] -= *rr / *pq * q[i];
    return r[i] * r[i];
    """,
    reduce="sum",
    name="advance",
)
TURN = rn.Kernel(
    "const double* before, const double* rr, const double* r, double* p",
    "p[i] = r[i] + *rr / *before * p[i];",
    name="turn",
)


def poisson_rows(rows: range) -> sparse.csr_array:
    own = np.array(rows)
    beside = [own % SIDE > 0, own % SIDE < SIDE - 1, own >= SIDE, own < SIDE * (SIDE - 1)]
    matrix = 4 * sparse.eye_array(len(own), SIDE**2, k=rows.start, format="csr")
    for step, exists in zip((-1, 1, -SIDE, SIDE), beside, strict=True):
        places = own[exists] - rows.start, own[exists] + step
        matrix -= sparse.csr_array((np.ones(exists.sum()), places), matrix.shape)
    return matrix


def main() -> int:
    ranks, queue = mpi.Communicator(), rn.Queue()
    rows = range(SIDE**2 * ranks.rank // ranks.size, SIDE**2 * (ranks.rank + 1) // ranks.size)
    matrix, n = poisson_rows(rows), len(rows)
    relation = mpi.rows_from(rows.start, matrix)
    plan = rn.HaloPlan(rn.Partition([rows]), relation, queue=queue, ranks=ranks)
    local, values = plan.group, rn.Array(matrix.data)

    def total(kernel: rn.Kernel, *arguments: rn.Array) -> rn.Array:
        result = queue.reduce(n, kernel, *arguments)
        ranks.all_reduce(queue, result)
        return result

    # The right-hand side is all ones. The scalars stay on the device.
    x, q, r = rn.zeros(local.local_count), rn.zeros(n), rn.Array(np.ones(n))
    p, rr = rn.Array(np.ones(local.local_count)), rn.Array([float(SIDE**2)])
    for iteration in range(1, 1000):
        plan.update(p)
        pq = total(MULTIPLY, local.indptr, local.indices, values, p, q)
        before, rr = rr, total(ADVANCE, rr, pq, p, q, x, r)
        queue.parallel_for(n, TURN, before, rr, r, p)
        if iteration % 10 == 0 and rr.item() < 1e-20 * SIDE**2:
            break

    plan.update(x)
    worst = rn.Array([abs(matrix[:, np.asarray(local.points)] @ np.asarray(x) - 1).max()])
    ranks.all_reduce(queue, worst, "max")
    has_converged = worst.item() < 1e-8
    if ranks.rank == 0:
        verdict = "Converged" if has_converged else "Not converged"
        print(f"{verdict} after {iteration} iterations; max |Ax - b| is {worst.item():.1e}")
    return 0 if has_converged else 1


if __name__ == "__main__":
    sys.exit(main())
