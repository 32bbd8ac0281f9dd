#include "tests/bindings/petsc/problems.h"

static PetscErrorCode create(PetscInt nodes, PetscInt block, PetscInt per_row, Mat *A, PetscInt *first,
                             PetscInt *end)
{
    PetscMPIInt rank, ranks;
    PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    const PetscInt owners = ranks - (ranks > 2), place = rank - (ranks > 2 && rank > 1);
    const PetscInt own = ranks > 2 && rank == 1 ? 0 : nodes * (place + 1) / owners - nodes * place / owners;
    PetscCall(MatCreate(PETSC_COMM_WORLD, A));
    PetscCall(MatSetSizes(*A, block * own, block * own, PETSC_DETERMINE, PETSC_DETERMINE));
    PetscCall(MatSetBlockSize(*A, block));
    PetscCall(MatSetType(*A, MATAIJ));
    PetscCall(MatSeqAIJSetPreallocation(*A, per_row, NULL));
    PetscCall(MatMPIAIJSetPreallocation(*A, per_row, NULL, per_row, NULL));
    return MatGetOwnershipRange(*A, first, end);
}

static PetscErrorCode finish(Mat A)
{
    PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY);
}

PetscErrorCode assemble_diffusion(diffusion problem, Mat *A)
{
    const PetscInt side = problem.side, n = side * side, stride = PetscMax(problem.stride, 1);
    const PetscInt steps[4][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    PetscInt first, end;
    PetscCall(create(n, 1, 5, A, &first, &end));
    for (PetscInt k = 0; k < n; k++)
        for (PetscInt row = k * stride % n, d = 0; d < 4 && row >= first && row < end; d++) {
            const PetscInt x = k % side + steps[d][0], y = k / side + steps[d][1];
            const bool is_inside = x >= 0 && x < side && y >= 0 && y < side;
            const double weight = 1 + (d == 1) * problem.wind;
            PetscCall(MatSetValue(*A, row, row, is_inside || !problem.is_floating ? weight : 0, ADD_VALUES));
            if (is_inside)
                PetscCall(MatSetValue(*A, row, (y * side + x) * stride % n, -weight, ADD_VALUES));
        }
    return finish(*A);
}

enum { WIDTH = 4, LENGTH = 60, NODES = WIDTH * WIDTH * LENGTH };

static PetscInt coordinate(PetscInt node, PetscInt axis)
{
    return axis == 0 ? node % WIDTH : axis == 1 ? node / WIDTH % WIDTH : node / WIDTH / WIDTH;
}

/* This node's rows of the spring to another, if they are neighbours. */
static PetscErrorCode add_spring(Mat A, PetscInt node, PetscInt other)
{
    double way[3], pull[9], push[9], squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        way[axis] = (double)(coordinate(other, axis) - coordinate(node, axis));
        squared += way[axis] * way[axis];
    }
    if (squared == 0 || squared > 3)
        return 0;
    for (int k = 0; k < 9; k++)
        push[k] = -(pull[k] = way[k / 3] * way[k % 3] / squared);
    PetscCall(MatSetValuesBlocked(A, 1, &node, 1, &node, pull, ADD_VALUES));
    return MatSetValuesBlocked(A, 1, &node, 1, &other, push, ADD_VALUES);
}

PetscErrorCode assemble_truss(bool is_held, Mat *A, Vec *places)
{
    PetscInt first, end;
    PetscCall(create(NODES, 3, 81, A, &first, &end));
    PetscCall(MatCreateVecs(*A, places, NULL));
    for (PetscInt row = first; row < end; row++) {
        for (PetscInt other = 0; other < NODES && row % 3 == 0; other++)
            PetscCall(add_spring(*A, row / 3, other));
        PetscCall(MatSetValue(*A, row, row, is_held && coordinate(row / 3, 2) == 0, ADD_VALUES));
        PetscCall(VecSetValue(*places, row, (double)coordinate(row / 3, row % 3), INSERT_VALUES));
    }
    PetscCall(VecAssemblyBegin(*places));
    PetscCall(VecAssemblyEnd(*places));
    return finish(*A);
}
