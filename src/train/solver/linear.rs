//! The damped least-squares problem of one iteration, solved in the smaller of its two dimensions.

use crate::Result;
use crate::memory::zeroed;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, MatMut, MatRef, Par};

/// A Jacobian J, its Gram matrix, and the Cholesky factor of that plus a multiple of the identity.
pub(super) struct Linearization {
    /// Each residual's gradient in turn.
    jacobian: Vec<f64>,
    residuals: usize,
    parameters: usize,
    /// The lower triangles of JJᵀ or JᵀJ, and of its factor.
    gram: Vec<f64>,
    factor: Vec<f64>,
    scratch: MemBuffer,
}

impl Linearization {
    pub fn new(residuals: usize, parameters: usize) -> Result<Self> {
        let size = residuals.min(parameters);
        Ok(Self {
            jacobian: zeroed(residuals * parameters)?,
            residuals,
            parameters,
            gram: zeroed(size * size)?,
            factor: zeroed(size * size)?,
            scratch: MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default())),
        })
    }

    fn size(&self) -> usize {
        self.residuals.min(self.parameters)
    }

    /// Has `fill` write a new Jacobian.
    pub fn update(&mut self, fill: impl FnOnce(&mut [f64])) {
        fill(&mut self.jacobian);
        let (size, jacobian) =
            (self.size(), MatRef::from_row_major_slice(&self.jacobian, self.residuals, self.parameters));
        let wide = if self.residuals < self.parameters { jacobian } else { jacobian.transpose() };
        let gram = MatMut::from_column_major_slice_mut(&mut self.gram, size, size);
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(gram, lower, Accum::Replace, wide, whole, wide.transpose(), whole, 1.0, Par::Seq);
    }

    /// Prepares [`Linearization::solve`] for this ridge. It is false if rounding leaves the matrix indefinite.
    pub fn factorize(&mut self, ridge: f64) -> bool {
        let size = self.size();
        self.factor.copy_from_slice(&self.gram);
        self.factor.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += ridge);
        let matrix = MatMut::from_column_major_slice_mut(&mut self.factor, size, size);
        let stack = MemStack::new(&mut self.scratch);
        factor::cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default()).is_ok()
    }

    /// Jδ.
    pub fn times(&self, step: &Col<f64>) -> Col<f64> {
        MatRef::from_row_major_slice(&self.jacobian, self.residuals, self.parameters) * step
    }

    /// The δ that minimises ‖Jδ − e‖² + ridge ‖δ‖², which is Jᵀ(JJᵀ + ridge)⁻¹e and also (JᵀJ + ridge)⁻¹Jᵀe.
    pub fn solve(&mut self, errors: Col<f64>) -> Col<f64> {
        let (size, transpose) =
            (self.size(), MatRef::from_column_major_slice(&self.jacobian, self.parameters, self.residuals));
        let mut divided = |mut vector: Col<f64>| {
            let factor = MatRef::from_column_major_slice(&self.factor, size, size);
            solve::solve_in_place(factor, vector.as_mat_mut(), Par::Seq, MemStack::new(&mut self.scratch));
            vector
        };
        if self.residuals < self.parameters { transpose * divided(errors) } else { divided(transpose * errors) }
    }
}
