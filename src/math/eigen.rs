//! The eigenvectors of a small symmetric matrix, by Jacobi's rotations (Golub and Van Loan, 8.5).
//!
//! It allocates nothing, and stops early: a matrix that is itself an estimate needs few digits.

const SWEEPS: usize = 4;
/// An entry this small beside its two diagonal ones is left.
const NEGLIGIBLE: f64 = 3e-3;

/// Both have `dim` rows, end to end. It spoils `matrix`, and writes an eigenvector in each row of
/// `vectors`. A coordinate that is coupled to no other keeps its place.
pub fn eigenvectors(matrix: &mut [f64], vectors: &mut [f64], dim: usize) {
    vectors.fill(0.0);
    vectors.iter_mut().step_by(dim + 1).for_each(|entry| *entry = 1.0);
    for _ in 0..SWEEPS {
        for (row, column) in (0..dim).flat_map(|row| (0..row).map(move |column| (row, column))) {
            let (first, second) = (matrix[row * (dim + 1)], matrix[column * (dim + 1)]);
            let between = matrix[row * dim + column];
            if between * between <= NEGLIGIBLE * NEGLIGIBLE * (first * second).abs() {
                continue;
            }
            let cotangent = (second - first) / (2.0 * between);
            let tangent = 1.0_f64.copysign(cotangent)
                / (cotangent.abs() + (cotangent * cotangent + 1.0).sqrt());
            let cos = 1.0 / (tangent * tangent + 1.0).sqrt();
            let sin = tangent * cos;
            let rotate = |entries: &mut [f64], a: usize, b: usize| {
                (entries[a], entries[b]) =
                    (cos * entries[a] - sin * entries[b], sin * entries[a] + cos * entries[b]);
            };
            (0..dim).for_each(|other| rotate(matrix, other * dim + row, other * dim + column));
            for other in 0..dim {
                rotate(matrix, row * dim + other, column * dim + other);
                rotate(vectors, row * dim + other, column * dim + other);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::math::random::{Role, Seed};

    #[test]
    fn its_vectors_are_orthonormal_and_give_the_eigenvalues() {
        let mut stream = Seed::new(Some(0)).stream(Role::Direction);
        for dim in 1..=8 {
            let random = DMatrix::from_fn(dim, dim, |_, _| stream.uniform() - 0.5);
            let (matrix, mut vectors) = (&random + random.transpose(), DMatrix::zeros(dim, dim));
            eigenvectors(matrix.clone().as_mut_slice(), vectors.as_mut_slice(), dim);
            assert!((vectors.transpose() * &vectors).is_identity(1e-12));
            let mut ours = (vectors.transpose() * &matrix * &vectors).diagonal();
            let mut theirs = matrix.symmetric_eigenvalues();
            for all in [&mut ours, &mut theirs] {
                all.as_mut_slice().sort_by(f64::total_cmp);
            }
            assert!((ours - theirs).amax() < 1e-3);
        }
    }
}
